/* These files of /proc and /etc tell a program which host it is on, and in what kind of cluster. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/direct.h"
#include "host/net/interface.h"
#include "host/sysfs/attribute.h"
#include "model/query/hosts.h"

static void print_hostname(const struct sysfs_file *file, FILE *out)
{
	fprintf(out, "%s\n", host_hostname(file->fabric, file->host));
}

/* UCX tells hosts apart by the XOR of this id's halves, so both are random. */
static void print_boot_id(const struct sysfs_file *file, FILE *out)
{
	struct random random = { random_mix(file->fabric->image->id) +
		                 (file->host - file->fabric->hosts) };
	uint64_t high = random_next(&random), low = random_next(&random);

	fprintf(out, "%08x-%04x-4%03x-%04x-%012" PRIx64 "\n", (uint32_t)(high >> 32),
	        (uint16_t)(high >> 16), (unsigned)(high & 0xfff), 0x8000 | (unsigned)(low >> 50),
	        low & 0xffffffffffff);
}

static FILE *open_real(const char *path)
{
	int fd = (int)DIRECT(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? nullptr : fdopen(fd, "r");
}

/*
 * Go's resolver reads this, and returns every address that it has for a name. So a real line that
 * names an emulated host is left out.
 */
static void print_real_hosts(const struct sysfs_file *file, FILE *out)
{
	FILE *real = open_real("/etc/hosts");
	char *line = nullptr;
	size_t room = 0;

	while (real && getline(&line, &room, real) > 0) {
		char *rest = line, *word;

		*strchrnul(line, '#') = '\0';
		for (unsigned count = 0; (word = strtok_r(nullptr, " \t\r\n", &rest)); count++)
			if (!count || !host_by_network_name(file->fabric, word, &(uint32_t){ 0 }))
				fprintf(out, count ? " %s" : "%s", word);
		fputc('\n', out);
	}
	free(line);
	if (real)
		fclose(real);
}

static void print_host(FILE *out, uint32_t address, const char *name, const char *suffix)
{
	char digits[INET_ADDRSTRLEN], *start = digits + sizeof(digits);

	/* Tens of thousands of lines are too many for printf(). */
	for (unsigned i = 0; i < sizeof(address); i++) {
		uint8_t part = address >> 8 * i;

		*--start = i ? '.' : ' ';
		do
			*--start = (char)('0' + part % 10);
		while (part /= 10);
	}
	if (!address)
		return;
	fwrite_unlocked(start, 1, digits + sizeof(digits) - start, out);
	fputs_unlocked(name, out);
	fputs_unlocked(suffix, out);
	putc_unlocked('\n', out);
}

static void print_hosts(const struct sysfs_file *file, FILE *out)
{
	const struct fabric *fabric = file->fabric;

	print_real_hosts(file, out);
	for_each_host(host, fabric) {
		print_host(out, host_address(fabric, host), host_hostname(fabric, host), "");
		print_host(out, host_port_address(fabric, host), host_hostname(fabric, host),
		           PORT_NAME_SUFFIX);
	}
}

/*
 * UCX's own pools take 76 MB in each rank, and here all hosts share one memory. UCX would warn of
 * variables that a job does not use. The real file comes last, so that its settings win.
 */
static void print_ucx_settings(const struct sysfs_file *, FILE *out)
{
	FILE *real = open_real("/etc/ucx/ucx.conf");

	fputs("UCX_IB_RX_QUEUE_LEN=256\nUCX_IB_RX_BUFS_GROW=64\nUCX_IB_TX_BUFS_GROW=64\n"
	      "UCX_MM_RX_BUFS_GROW=32\n",
	      out);
	for (int byte; real && (byte = getc(real)) != EOF;)
		putc(byte, out);
	if (real)
		fclose(real);
}

const struct sysfs_attribute sysfs_etc_files[] = {
	TEXT("hostname", print_hostname),
	TEXT("hosts", print_hosts),
	SHARED("ucx", ROWS(TEXT("ucx.conf", print_ucx_settings))),
	{},
};

const struct sysfs_attribute sysfs_kernel_files[] = {
	TEXT("hostname", print_hostname),
	SHARED("random", ROWS(TEXT("boot_id", print_boot_id))),
	{},
};
