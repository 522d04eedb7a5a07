/*
 * Any MADs, from a host of a small fabric to every agent. Each is a few choices and then its bytes.
 */
#include "unit/rig.h"

#define CHOICES 4

static const uint8_t classes[] = { CLASS_SM,          CLASS_SM_DIRECTED, CLASS_SA,
	                           CLASS_PERFORMANCE, CLASS_MELLANOX,    CLASS_CONGESTION,
	                           CLASS_OUI_FIRST };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const char *const devices[] = { "mlx5", "qib", "hfi1", "hfi1-a0" };
	struct rig *rig =
		rig_start_active("fattree:4,radix=4", devices[size % ARRAY_SIZE(devices)]);

	rig_send(rig, "host1", "host3", (struct flow_settings){});
	rig_send(rig, "host2", "host3", (struct flow_settings){ .sl = 1, .bytes = 1 << 30 });
	rig_send(rig, "host4", "host3", (struct flow_settings){});
	for (; size >= CHOICES + MAD_IB_SIZE;
	     size -= CHOICES + MAD_IB_SIZE, bytes += CHOICES + MAD_IB_SIZE) {
		uint8_t mad[MAD_MAX_SIZE] = {};

		memcpy(mad, bytes + CHOICES, MIN(size - CHOICES, sizeof(mad)));
		if (bytes[0] < 0xf0) {
			mad[MAD_BASE_VERSION] = MAD_IB_BASE_VERSION;
			mad[MAD_CLASS] = classes[bytes[0] % sizeof(classes)];
			mad[MAD_CLASS_VERSION] = 1 + (mad[MAD_CLASS] == CLASS_SA ||
			                              mad[MAD_CLASS] == CLASS_CONGESTION);
		}
		if (bytes[0] < 0xc0 && fabric_layer(&rig->fabric) == &omni_path_layer)
			mad[MAD_BASE_VERSION] = mad[MAD_CLASS_VERSION] = MAD_OPA_VERSION;
		rig_ask(rig, bytes[1] < 0xf0 ? bytes[1] % 16U : LID_PERMISSIVE, mad);
		rig_advance(rig, bytes[2] * NS_PER_MS << bytes[3] % 4);
	}
	rig_stop(rig);
	return 0;
}
