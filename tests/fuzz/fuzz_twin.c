/* Any text as a twin, a saved fabric, routes, names or cables. What loads is put to work. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shared.h"
#include "check/verdict.h"
#include "model/copy.h"
#include "ops/table.h"
#include "saved/saved.h"

#define PORTS_MAX 2000 /* A few bytes can declare a fabric that takes seconds to route. */

static void ignore_warning(void *, const char *)
{
}

static void on_started(struct management *, bool)
{
}

static void evict_nobody(struct emulator *)
{
}

static void operate(struct emulator *emulator, const char *operation, const char *key,
                    const char *value)
{
	json_t *request =
		json_pack("{s:s, s:{s:s*}}", "operation", operation, "arguments", key, value);
	json_t *result;

	operation_run(emulator, request, &result);
	json_decref(result);
	json_decref(request);
}

static void save(const struct emulator *emulator)
{
	struct activity activity = emulator_activity(emulator);
	int packed = activity_pack(&activity), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct fabric copy;

	if (activity_unpack(&activity, packed) && !fabric_copy(&copy, emulator->sim.fabric)) {
		saved_write(&copy, &activity, null, &(struct error){ "" });
		fabric_close(&copy);
	}
	activity_free(&activity);
	close(packed);
	close(null);
}

static void exercise(struct fabric *fabric, const struct activity *activity)
{
	struct error error;
	struct emulator emulator = {
		.management = { { &builtin_manager },
		                &emulator.sim,
		                .started = on_started,
		                &error },
		.activity = activity,
		.evict_managers = evict_nobody,
	};

	fabric_pack(&emulator.initial, fabric);
	sim_init(&emulator.sim, fabric);
	traffic_init(&emulator.traffic, &emulator.sim.timeline);
	emulator_start(&emulator);
	operate(&emulator, "clock advance", "time", "1s");
	operate(&emulator, "node off", "node",
	        node_label(fabric, &fabric->nodes[fabric->size.nodes - 1]).text);
	json_decref(verdict_json(fabric, 0));
	save(&emulator);
	operate(&emulator, "mend", "", nullptr);
	operate(&emulator, "reset", "", nullptr);
	emulator_stop(&emulator);
	traffic_free(&emulator.traffic);
	sim_free(&emulator.sim);
	packed_fabric_free(&emulator.initial);
}

static void load(const char *topology, struct topo_options options)
{
	struct saved_loader saved;
	struct fabric fabric;

	options.profile = PROFILE_FROM_IDS;
	options.warn = ignore_warning;
	saved_loader_init(&saved, &options);
	if (topo_load(&fabric, topology, &options, &(struct error){ "" })) {
		if (fabric.size.ports <= PORTS_MAX)
			exercise(&fabric, &saved.activity);
		fabric_close(&fabric);
	}
	activity_free(&saved.activity);
}

/* Only a folder brings cables. The adapter has a GUID of the example's. */
static void load_as_cables(const char *path)
{
	static const char topology[] = "Ca 1 \"H-0200fab000001100\"\n[1] \"b\"[1]\n\nCa 1 \"b\"\n";
	int fd;

	mkdir("cables", 0700);
	fd = creat("cables/fuzz.ibnetdiscover", 0600);
	unlink("cables/fuzz.cables");
	if (write(fd, topology, strlen(topology)) > 0 && !symlink(path, "cables/fuzz.cables"))
		load("cables", (struct topo_options){});
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int fd = shared_from_bytes("input", bytes, size);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	load(path, (struct topo_options){});
	load("fattree:6,radix=4", (struct topo_options){ .routes = path });
	load("star:2", (struct topo_options){ .name_map = path });
	load_as_cables(path);
	close(fd);
	return 0;
}
