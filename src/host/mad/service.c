/* Packets in flight wait in one queue, from which each is carried and delivered. */
#include <assert.h>
#include <errno.h>
#include <utlist.h>

#include "host/mad/internal.h"
#include "host/mad/transport.h"
#include "host/mad/trap.h"
#include "net/hns.h"
#include "wire/rmpp.h"
#include "wire/smp.h"

#define LATE_MAX 16384 /* More are lost, as in a firmware's full queue. */

struct queued_packet {
	struct queued_packet *prev, *next;
	const struct port *from;
	struct mad_service *service;
	struct timer delay;
	struct packet packet;
	uint8_t payload[];
};

void mad_service_init(struct mad_service *service, struct fabric *fabric,
                      struct timer_queue *timers, struct timer_queue *trap_timers)
{
	*service = (struct mad_service){
		.fabric = fabric,
		.timers = timers,
		.trap_timers = trap_timers,
		.agents_at = NEW(struct mad_agent *, fabric->size.end_ports),
	};
	service->traps = traps_new(service);
}

static void release(struct timer *timer)
{
	struct queued_packet *queued = container_of(timer, struct queued_packet, delay);
	struct mad_service *service = queued->service;

	timer_stop(service->timers, timer);
	DL_DELETE(service->late, queued);
	service->late_count--;
	DL_APPEND(service->queue, queued);
}

static void hold_back(struct mad_service *service, struct queued_packet *queued, uint64_t delay_ns)
{
	if (service->late_count == LATE_MAX) {
		free(queued);
		return;
	}
	queued->service = service;
	queued->delay = (struct timer){ release };
	timer_start(service->timers, &queued->delay, fabric_now_ns(service->fabric) + delay_ns);
	DL_APPEND(service->late, queued);
	service->late_count++;
}

void mad_service_free(struct mad_service *service)
{
	while (service->late)
		release(&service->late->delay);
	mad_service_flush(service);
	traps_free(service->traps);
	free(service->agents_at);
}

void mad_service_send(struct mad_service *service, const struct port *from,
                      const struct packet *packet)
{
	/* The copy has room for any response. */
	size_t room = MAX(dialects[port_layer(from)->dialect].mad_size, packet->length);
	struct queued_packet *queued = resize(nullptr, 1, sizeof(*queued) + room);
	uint64_t delay_ns = service->fabric->image->has_node_faults
	                            ? port_node(service->fabric, from)->faults.delay_ns
	                            : 0;

	assert(packet->length <= room);
	queued->from = from;
	queued->packet = *packet;
	queued->packet.payload = memcpy(queued->payload, packet->payload, packet->length);
	memset(queued->payload + packet->length, 0, room - packet->length);
	if (delay_ns && mad_is_response(packet->payload))
		hold_back(service, queued, delay_ns);
	else
		DL_APPEND(service->queue, queued);
}

void mad_service_drop(struct mad_service *service, struct drop drop, const struct packet *packet)
{
	if (drop.reason == DROP_BAD_QKEY &&
	    port_has(service->fabric, drop.port, TRAIT_IGNORES_BAD_QKEY))
		return;
	drop_count_packet(service->fabric, drop, packet);
	traps_report_drop(service->traps, drop, packet);
}

static enum carry_result carry(struct mad_service *service, const struct port *from,
                               struct packet *packet, bool is_local, struct walk *walk)
{
	struct fabric *fabric = service->fabric;
	enum carry_result result;

	walk_start(walk, fabric, from);
	walk->chance = &fabric->random;
	fabric_write_begin(fabric);
	result = mad_carry(walk, packet, is_local);
	if (result == CARRY_DROPPED || result == CARRY_REFUSED)
		mad_service_drop(service, walk->drop, packet);
	hns_count_ends(from, walk, TRANSPORT_UD, result == CARRY_ARRIVED);
	/* A counter clear allows for its own path, so readers must see the two together. */
	mad_commit(walk);
	fabric_write_end(fabric);
	if (result == CARRY_LATE)
		mad_service_send(service, walk->port, packet);

	if (result == CARRY_ARRIVED && class_is_smp(packet->payload[MAD_CLASS]) &&
	    packet->payload[MAD_METHOD] == METHOD_TRAP_REPRESS) {
		if (mad_attribute(packet->payload) == ATTR_NOTICE)
			traps_repress(service->traps, walk->port, mad_tid(packet->payload));
		return CARRY_CONSUMED;
	}
	return result;
}

static struct arrival arrival_of(const struct walk *walk, struct packet packet)
{
	struct arrival arrival = { .mad = packet.payload, .length = packet.length };

	umad_describe(walk, &packet, &arrival.header);
	return arrival;
}

/* If nobody takes a request, the kernel answers it, unless the driver has refused it. */
static void receive(struct mad_service *service, const struct walk *walk, struct packet *packet,
                    bool is_refused)
{
	struct mad_agent *agent = mad_agent_find(service, walk->port, packet->payload);
	struct arrival arrival = arrival_of(walk, *packet);

	if (agent && agent_sender(agent)->kernel_rmpp && rmpp_is_active(packet->payload)) {
		rmpp_receive(agent, &arrival);
	} else if (agent) {
		mad_agent_complete(agent, &arrival);
	} else if (!is_refused && mad_is_get_or_set(packet->payload)) {
		mad_make_response(packet->payload, MAD_UNSUPPORTED);
		if (dialects[mad_dialect(packet->payload)].is_trimmed)
			packet->length = packet_is_smp(packet) ? smp_data_offset(packet->payload)
			                                       : MAD_HEADER_SIZE;
		packet_reverse(walk, packet);
		mad_service_send(service, walk->port, packet);
	} else if (!is_refused && service->connection_manager) {
		service->connection_manager->take(service->connection_manager, walk->port,
		                                  &arrival.header, arrival.mad);
	}
}

/* The kernel hands a local SMP to the device, or else to an agent, and never waits for it. */
int mad_service_send_local(struct mad_agent *agent, const struct umad_write *write)
{
	struct mad_file *file = agent->file;
	uint8_t mad[MAD_MAX_SIZE];
	struct packet packet = { .payload = mad, .length = umad_stamp(write, mad) };
	enum carry_result result;
	struct walk walk;

	umad_address(file->service->fabric, file->port, QP_SMI, &write->header, &packet);
	result = carry(file->service, file->port, &packet, true, &walk);
	if (result == CARRY_DROPPED || result == CARRY_REFUSED)
		return -EINVAL;
	if (file->finished)
		file->finished(file, mad_tid(mad));
	if (result == CARRY_ARRIVED) {
		struct arrival arrival = arrival_of(&walk, packet);
		bool device_replied = mad[MAD_METHOD] != write->mad[MAD_METHOD];
		struct mad_agent *receiver =
			device_replied ? agent : mad_agent_find(file->service, file->port, mad);

		if (receiver)
			mad_agent_deliver(receiver, &arrival);
	}
	return 0;
}

void mad_service_flush(struct mad_service *service)
{
	while (service->queue) {
		struct queued_packet *queued = service->queue;
		enum carry_result result;
		struct walk walk;

		DL_DELETE(service->queue, queued);
		result = carry(service, queued->from, &queued->packet, false, &walk);
		if (result == CARRY_ARRIVED || result == CARRY_REFUSED) {
			if (queued->packet.destination_qp <= QP_GSI)
				receive(service, &walk, &queued->packet, result == CARRY_REFUSED);
			else if (service->pass_on)
				service->pass_on(service, &walk, &queued->packet);
		}
		free(queued);
	}
}
