/* Links that go down and come back by themselves, on the fabric's clock. */
#pragma once

#include "server/server.h"

struct rhythm {
	uint64_t period_ns, down_ns;
	uint64_t count; /* 0 for no end */
};

/* These take either end of the cable. It goes down at once. */
void flap_start(struct server *server, struct port *port, struct rhythm rhythm);
/* Leaves the link as it is. */
void flap_stop(struct server *server, const struct port *port);
bool link_is_flapping(const struct server *server, const struct port *port);

void flaps_stop_all(struct server *server);
/* About how often links will fall in that time. */
uint64_t flaps_within(const struct server *server, uint64_t ns);
