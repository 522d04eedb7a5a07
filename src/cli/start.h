#pragma once

#include "cli/command.h"
#include "saved/saved.h"
#include "server/server.h"
#include "topo/topo.h"

struct start {
	struct server_options server;
	struct topo_options topology;
	struct saved_loader saved; /* Its activity is that of a new fabric too. */
	uint64_t seed;
	bool has_seed, has_manager; /* The user has chosen these, which overrules a saved fabric. */
	struct fabric fabric;
	struct folder folder;
};

/* These read the options that describe a fabric, and return 0 or EXIT_USAGE. */
int seed_parse(uint64_t *seed, const char *text, const struct arguments *arguments);
int topology_parse(struct topo_options *options, const struct arguments *arguments);
int start_parse(struct start *start, const struct arguments *arguments);
/* It loads the topology. */
bool start_load(struct start *start, struct error *error);
/* It serves the loaded fabric in this process until it is stopped. */
bool start_here(struct start *start, struct error *error);
/*
 * It serves the fabric in a child, waits until that is ready, and returns its pid or -1. With a
 * `lifeline` the child stops when that descriptor is closed.
 */
pid_t start_child(struct start *start, int *lifeline, struct error *error);

struct private_fabric {
	struct start start;
	char own_name[32];
	pid_t server;
	int lifeline;
};

/* These return 0, or say why not and return the status to exit with. `adjust` may be null. */
int private_fabric_load(struct private_fabric *fabric, const struct arguments *arguments,
                        void (*adjust)(struct start *start));
int private_fabric_start(struct private_fabric *fabric);
/* It also ends whatever the fabric's programs have left running. */
void private_fabric_stop(struct private_fabric *fabric);
