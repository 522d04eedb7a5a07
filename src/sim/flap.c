#include "sim/flap.h"

#include <uthash.h>

#include "model/link.h"

struct flap {
	uint32_t port; /* the lower end */
	struct server *server;
	struct rhythm rhythm;
	struct timer timer;
	UT_hash_handle hh;
};

static uint32_t lower_end(const struct server *server, const struct port *port)
{
	return MIN(port_index(server->fabric, port), port->peer);
}

static struct flap *flap_find(const struct server *server, const struct port *port)
{
	uint32_t key = lower_end(server, port);
	struct flap *flap;

	HASH_FIND(hh, server->flaps, &key, sizeof(key), flap);
	return flap;
}

static void flap_free(struct server *server, struct flap *flap)
{
	timeline_stop(&server->timeline, &flap->timer);
	HASH_DEL(server->flaps, flap);
	free(flap);
}

static void turn(struct timer *timer)
{
	struct flap *flap = container_of(timer, struct flap, timer);
	struct server *server = flap->server;
	struct port *port = &server->fabric->ports[flap->port];
	struct rhythm *rhythm = &flap->rhythm;
	bool comes_back = port->unplugged;

	fabric_write_begin(server->fabric);
	link_set_plugged(server->fabric, port, comes_back);
	link_train_fully(server->fabric, port);
	fabric_write_end(server->fabric);
	if (comes_back && rhythm->count && !--rhythm->count)
		flap_free(server, flap);
	else
		timeline_start(&server->timeline, timer,
		               timer->deadline_ns + (comes_back
		                                             ? rhythm->period_ns - rhythm->down_ns
		                                             : rhythm->down_ns));
	/* However fast the clock is moved, the built-in manager sees each change. */
	mad_service_run(&server->service);
}

void flap_start(struct server *server, struct port *port, struct rhythm rhythm)
{
	struct flap *flap = NEW(struct flap, 1);

	flap_stop(server, port);
	*flap = (struct flap){ lower_end(server, port), server, rhythm, { turn } };
	HASH_ADD(hh, server->flaps, port, sizeof(flap->port), flap);
	link_set_plugged(server->fabric, port, false);
	timeline_start(&server->timeline, &flap->timer,
	               fabric_time_ns(server->fabric) + rhythm.down_ns);
}

void flap_stop(struct server *server, const struct port *port)
{
	struct flap *flap = flap_find(server, port);

	if (flap)
		flap_free(server, flap);
}

bool link_is_flapping(const struct server *server, const struct port *port)
{
	return flap_find(server, port);
}

void flaps_stop_all(struct server *server)
{
	struct flap *flap, *next;

	HASH_ITER(hh, server->flaps, flap, next)
		flap_free(server, flap);
}

uint64_t flaps_within(const struct server *server, uint64_t ns)
{
	uint64_t count = 0;

	for (const struct flap *flap = server->flaps; flap; flap = flap->hh.next)
		count += MIN(ns / flap->rhythm.period_ns, flap->rhythm.count ?: UINT64_MAX);
	return count;
}
