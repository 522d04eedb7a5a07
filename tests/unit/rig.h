/* A fabric in the test's own process, with a clock that moves only by hand. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "base/random.h"
#include "manager/manager.h"
#include "manager/routing/ethernet.h"
#include "model/query/lookup.h"
#include "traffic/traffic.h"
#include "wire/smp.h"

/* An open umad file that keeps the last message it got. */
struct probe {
	struct mad_file file;
	struct ib_user_mad_hdr header;
	uint8_t mad[MAD_MAX_SIZE];
	size_t length;
	unsigned count;
};

struct rig {
	struct fabric fabric;
	struct sim sim;
	struct traffic traffic;
	struct manager *manager;
	struct ethernet *ethernet;
	struct probe
		probe;  /* on the first port; agent 0 is for SMPs, 2 for RMPP and 1 for the rest */
	uint64_t m_key; /* that its SMPs carry */
	uint16_t pkey_index;
};

/* A generator, or the text of a file; `device` may be null. There is one rig at a time. */
struct rig *rig_start(const char *topology, const char *device);
/* The same under the built-in manager, or with Ethernet's own routes. */
struct rig *rig_start_active(const char *topology, const char *device);
void rig_stop(struct rig *rig);
void rig_advance(struct rig *rig, uint64_t ns);

struct port *rig_port(struct rig *rig, const char *name);
void probe_open(struct probe *probe, struct rig *rig, const struct port *port);

/* Sends a MAD as it is, of its dialect's full size. */
bool rig_tell(struct rig *rig, uint32_t lid, const uint8_t *mad, unsigned timeout_ms);

/* Sends a MAD, and replaces it with its response. Returns the status, or NO_REPLY. */
#define NO_REPLY (-1)
int rig_ask(struct rig *rig, uint32_t lid, uint8_t *mad);

/* The same for all the data of an SMP. `path` has a byte for each hop, as in "\1\5". */
int rig_smp(struct rig *rig, const char *path, uint8_t method, uint16_t attribute,
            uint32_t modifier, uint8_t *data);

/* Greedy, unless it has a rate. Returns the flow, which moves when the next starts. */
struct flow *rig_send(struct rig *rig, const char *from, const char *to,
                      struct flow_settings settings);

void random_fill(struct random *random, void *bytes, size_t size);
