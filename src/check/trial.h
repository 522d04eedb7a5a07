/* A trial takes equipment out of a private copy of a fabric, and routes that again. */
#pragma once

#include "manager/routing/subnet.h"

/* This is a node, or if that is null the link of a port. */
struct outage {
	const struct node *node;
	const struct port *port;
};

struct trial {
	struct fabric *fabric;
	struct subnet subnet;
};

/* Partitions keep ports apart on purpose, so a check must not see them. */
void partitions_ignore(struct fabric *fabric);

/* The built-in manager takes over the tables, and does whatever is left to do. */
void trial_begin(struct trial *trial, struct fabric *fabric);
void trial_end(struct trial *trial);

/* It changes only the states of ports, and whether the node is off. */
void outage_apply(struct fabric *fabric, struct outage outage);
void trial_reroute(struct trial *trial);
/* It does so for the Ethernet switches alone. */
void trial_learn_distances(const struct trial *trial);
