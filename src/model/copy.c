#include "model/copy.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/clock.h"
#include "model/congestion.h"
#include "model/counters/store.h"
#include "model/counters/waiting.h"
#include "model/extras.h"
#include "model/vl.h"

#define STRETCH_MAX_BYTES ((size_t)4 << 20) /* A task can yield between stretches. */

bool fabric_next_stretch(const struct fabric *fabric, struct stretch *stretch)
{
	int fd = stretch->is_of_tallies ? fabric->tally_fd : fabric->image_fd;
	off_t start = lseek(fd, (off_t)(stretch->start + stretch->size), SEEK_DATA);

	if (start < 0 && !stretch->is_of_tallies) {
		*stretch = (struct stretch){ .is_of_tallies = true };
		fd = fabric->tally_fd;
		start = lseek(fd, 0, SEEK_DATA);
	}
	if (start < 0)
		return false;
	stretch->start = start;
	if (stretch->start >= stretch->next_hole)
		stretch->next_hole = lseek(fd, start, SEEK_HOLE);
	stretch->size = MIN(stretch->next_hole - stretch->start, STRETCH_MAX_BYTES);
	return true;
}

const void *stretch_bytes(const struct fabric *fabric, struct stretch stretch)
{
	return (stretch.is_of_tallies ? (const char *)fabric->used_planes
	                              : (const char *)fabric->image) +
	       stretch.start;
}

void *stretch_room(struct fabric *copy, struct stretch stretch)
{
	void *room = (void *)stretch_bytes(copy, stretch);

	madvise(room, stretch.size, MADV_POPULATE_WRITE);
	return room;
}

void fabric_stand_still(struct fabric *copy, uint64_t time_ns)
{
	struct image *image = fabric_image(copy);

	image->sequence = image->server_tid = 0;
	image->clock.base_ns = image->clock.next_event_ns = time_ns;
}

/* Most of the time goes to getting the pages, and only that yields, since packets change the image.
 */
int fabric_copy(struct fabric *copy, struct fabric *fabric)
{
	int failure = fabric_create(copy, fabric->size);

	if (failure)
		return failure;
	for (struct stretch stretch = {}; fabric_next_stretch(fabric, &stretch);) {
		stretch_room(copy, stretch);
		task_step(&fabric->task, stretch.size / CACHE_LINE);
	}
	for (struct stretch stretch = {}; fabric_next_stretch(fabric, &stretch);)
		memcpy((void *)stretch_bytes(copy, stretch), stretch_bytes(fabric, stretch),
		       stretch.size);
	fabric_stand_still(copy, fabric_time_ns(fabric));
	return 0;
}

/*
 * Readers may be anywhere in the arena, so no table is given up. One that was made since the copy
 * gets what the copy reads in its place, which is the default.
 */

static void restore_extras(struct fabric *fabric, struct port *port, const struct fabric *copy,
                           const struct port *old)
{
	struct port_extras *extras = port_extras_edit(fabric, port),
			   former = *port_extras(copy, old);

	former.congestion = extras->congestion;
	former.hardware.mailbox = extras->hardware.mailbox;
	*extras = former;
	if (extras->hardware.mailbox)
		*node_mailbox_edit(fabric, port_node(fabric, port)) = (struct mailbox){};
	if (extras->congestion)
		*(struct congestion *)arena_at(fabric, extras->congestion) =
			*congestion_of(copy, old);
}

static void restore_opa(struct fabric *fabric, struct port *port, const struct fabric *copy,
                        const struct port *old)
{
	struct opa_port *opa = opa_port_edit(fabric, port), former = *opa_port(copy, old);
	const struct cycles_read *cycles = arena_find(copy, former.cycles_read);

	former.sc_to_sc = opa->sc_to_sc;
	former.cycles_read = opa->cycles_read;
	*opa = former;
	if (opa->cycles_read)
		*cycles_read_edit(fabric, port) = cycles ? *cycles : (struct cycles_read){};
	for (unsigned i = 0; opa->sc_to_sc && i < node_input_count(port_node(fabric, port)); i++)
		sc_to_sc_set(fabric, port, i, sc_to_sc(copy, old, i));
}

static void restore_cells(struct fabric *fabric, const struct port *port, const struct fabric *copy,
                          const struct port *old)
{
	for_each_in(struct cell, cell, fabric, port->counters)
		*cell = (struct cell){ cell->next, cell->counter };
	for_each_in(const struct cell, former, copy, old->counters) {
		struct cell *cell = cell_edit(fabric, port, former->counter);

		*cell = (struct cell){ cell->next, cell->counter, former->held, former->seen,
			               former->meter };
	}
}

static void restore_port(struct fabric *fabric, struct port *port, const struct fabric *copy,
                         const struct port *old)
{
	struct port former = *old;

	former.pkeys = port->pkeys;
	former.vl_arbitration = port->vl_arbitration;
	former.counters = port->counters;
	former.extras = port->extras;
	former.sl_to_vl = port->sl_to_vl;
	*port = former;
	if (port->pkeys)
		memcpy(pkey_table_edit(fabric, port), pkey_table(copy, old),
		       sizeof(uint16_t) * pkey_table_size(fabric, port));
	if (port->vl_arbitration)
		*vl_arbitration_edit(fabric, port) = *vl_arbitration(copy, old);
	if (port->extras)
		restore_extras(fabric, port, copy, old);
	if (port->opa && port_layer(port)->has_scs)
		restore_opa(fabric, port, copy, old);
	else
		for (unsigned i = 0;
		     port->sl_to_vl && i < node_input_count(port_node(fabric, port)); i++)
			sl_to_vl_set(fabric, port, i, sl_to_vl_map(copy, old, i));
	restore_cells(fabric, port, copy, old);
}

static void restore_end_port(struct fabric *fabric, struct end_port *end, const struct fabric *copy,
                             const struct end_port *old)
{
	struct end_port former = *old;

	former.guids = end->guids;
	*end = former;
	for (unsigned i = 1; end->guids && i < GUID_MAX_ENTRIES; i++)
		guid_table_set(fabric, end, i, guid_table_get(copy, old, i));
}

static void restore_bytes(struct fabric *fabric, const struct fabric *copy, table_ref table,
                          size_t size)
{
	memcpy(arena_at(fabric, table), arena_at(copy, table), size);
}

static void restore_node(struct fabric *fabric, struct node *node, const struct fabric *copy,
                         const struct node *old)
{
	if (node_is_switch(node)) {
		forwarding_tables_reset(fabric, node);
		restore_bytes(fabric, copy, old->linear.entries, old->linear.size);
		restore_bytes(fabric, copy, old->plan.entries, old->plan.size);
		restore_bytes(fabric, copy, old->multicast.entries,
		              sizeof(uint16_t) * old->multicast.size *
		                      multicast_words(old->port_count));
	}
	*node = *old;
	for_each_end_port_of(port, fabric, node)
		restore_end_port(fabric, port_end(fabric, port), copy, port_end(copy, port));
}

static void restore_tally(struct fabric *fabric, const struct fabric *copy, uint32_t tally)
{
	tally_forget_flows(fabric, tally);
	for_each_in(const struct vl_meter, former, copy, copy->vl_meters[tally]) {
		struct vl_meter *meter = vl_meter_edit(fabric, tally, former->sl, former->vl);

		meter->words = former->words;
		meter->packets = former->packets;
	}
}

void fabric_restore(struct fabric *fabric, const struct fabric *copy)
{
	struct image *image = fabric_image(fabric);

	fabric_write_begin(fabric);
	for_each_node(node, fabric)
		restore_node(fabric, node, copy, &copy->nodes[node_index(fabric, node)]);
	for_each_port(port, fabric)
		restore_port(fabric, port, copy, &copy->ports[port_index(fabric, port)]);
	for (uint32_t tally = 0; tally < cable_tallies(fabric->size); tally++)
		restore_tally(fabric, copy, tally);
	fabric_clear_tallies(fabric);
	fabric_forget_labels(fabric);
	image->clock = copy->image->clock;
	image->routing = copy->image->routing;
	image->has_rates = false;
	fabric_write_end(fabric);
}
