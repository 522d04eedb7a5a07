/* What the parts of the manager share. */
#pragma once

#include "manager/manager.h"
#include "manager/routing/graph.h"
#include "manager/routing/lids.h"
#include "model/query/islands.h"
#include "wire/sa.h"

struct sm_port;
struct group;

struct manager {
	struct fabric *fabric;
	struct mad_service *service;
	struct graph graph;
	struct order order; /* over the links that are up */
	bool *is_usual;     /* see route() */
	struct lids lids;
	struct islands islands;
	struct sm_port *sm_ports;
	ARRAY(struct group *) groups; /* by multicast LID, with gaps */

	/* What the next sweep has to do. */
	struct observer observer;
	struct timer sweep;
	bool cables_changed, lids_changed;
	bool needs_routes;

	/* What the last sweep that tried could not do. */
	bool lacks_lids, lacks_routes;
};

/* sm_port.c: puts a manager's address and agents in each island, and takes away those not needed.
 */
void sm_ports_update(struct manager *manager);
void sm_ports_close(struct manager *manager);
struct sm_info sm_port_info(const struct fabric *fabric, const struct port *sm_port);

/* multicast.c */
void groups_init(struct manager *manager);
/* Drops the members that are gone, and routes every group anew. */
void groups_update(struct manager *manager);
void groups_free(struct manager *manager);

/* Takes every port of one kind whose link is up to Active. */
void activate_ports(struct fabric *fabric, bool of_ethernet);
