/* The real machine's RDMA devices, their PCI functions and its interfaces are hidden in /sys. */
#include "base/direct.h"
#include "base/text.h"
#include "host/recent.h"
#include "host/vfs/place.h"

#define VENDOR_MELLANOX 0x15b3

static bool is_pci_address(const char *name)
{
	uint64_t part;

	return take_hex(&name, &part) && take_text(&name, ":") && take_hex(&name, &part) &&
	       take_text(&name, ":") && take_hex(&name, &part) && take_text(&name, ".") &&
	       take_hex(&name, &part) && !*name;
}

static uint64_t read_number(int function, const char *name)
{
	char path[48], text[16];
	uint64_t number;

	sprintf(path, "/proc/self/fd/%d/%s", function, name);
	return take_hex(&(const char *){ direct_read_text(path, text, sizeof(text)) }, &number)
	               ? number
	               : 0;
}

/* A vendor's tools would find an adapter whose driver is not loaded. */
static bool is_adapter(int function, uint64_t vendor)
{
	uint64_t class = read_number(function, "class") >> 8;

	/* These classes are two of InfiniBand's, and Omni-Path's. */
	return class == 0x0207 || class == 0x0c06 || class == 0x0208 || vendor == VENDOR_MELLANOX ||
	       !DIRECT(faccessat, function, "infiniband", F_OK);
}

/* Each of a function's files leads past it, so one that is no adapter is remembered. */
static bool leads_to_adapter(const char *path, const char *address)
{
	uint64_t key = recent_key(address, strlen(address), REAL_SYSFS_PERIOD_NS), vendor;
	int function =
		recent_answer(key) ? -1 : (int)DIRECT(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	bool is_found;

	if (function < 0)
		return false;
	vendor = read_number(function, "vendor");
	is_found = is_adapter(function, vendor);
	DIRECT(close, function);
	if (vendor && !is_found)
		recent_note(key, true);
	return is_found;
}

bool path_is_hidden(const char *path)
{
	const char *name = strrchr(path, '/') + 1, *rest = path;

	if (!take_text(&rest, "/sys/"))
		return take_text(&rest, "/dev/") && rest == name && is_mstflints(name);
	if (take_text(&name, "infiniband") ||
	    (take_text(&rest, "devices/") && !strcmp(name, "net")))
		return true;
	return is_pci_address(name) && leads_to_adapter(path, name);
}
