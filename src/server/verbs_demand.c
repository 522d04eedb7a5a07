#include "server/verbs_demand.h"

#include <math.h>

#include "net/walk.h"
#include "traffic/senders.h"

/* A program that has been stopped tells nothing, and its link would go idle. */
#define SILENCE_NS (4 * DEMAND_REPEAT_NS)
/* A packet that is booked at a rate waits it out, so no share is next to nothing. */
#define LEAST_SHARE 1e5
#define SAME_SHARE  0.002

struct qp_sender {
	struct sender sender;
	struct verbs_client *client;
	uint32_t qp;
	float told; /* It is 0 until the context has been told a share. */
	struct timer silence;
	UT_hash_handle hh;
};

static struct emulator *emulator_of(const struct verbs_client *client)
{
	return &client->connection->server->emulator;
}

static void tell_share(struct sender *sender, double bytes_per_s)
{
	struct qp_sender *own = container_of(sender, struct qp_sender, sender);
	struct share share = { own->qp, (float)MAX(bytes_per_s, LEAST_SHARE) };

	if (fabsf(share.bytes_per_s - own->told) > SAME_SHARE * MIN(share.bytes_per_s, own->told) &&
	    !message_send(own->client->connection->fd,
	                  &(struct message){ CALL_SHARE, 0, &share, sizeof(share) }))
		own->told = share.bytes_per_s;
}

static void end(struct qp_sender *own)
{
	timer_stop(&emulator_of(own->client)->sim.timers, &own->silence);
	sender_remove(&emulator_of(own->client)->traffic, &own->sender);
	HASH_DEL(own->client->senders, own);
	free(own);
}

static void on_silence(struct timer *timer)
{
	end(container_of(timer, struct qp_sender, silence));
}

static struct qp_sender *begin(struct verbs_client *client, uint32_t qp)
{
	struct qp_sender *own = NEW(struct qp_sender, 1);

	*own = (struct qp_sender){ { .take_share = tell_share }, client, qp, 0, { on_silence } };
	HASH_ADD(hh, client->senders, qp, sizeof(own->qp), own);
	return own;
}

void verbs_demand(struct verbs_client *client, const void *body, size_t size)
{
	struct emulator *emulator = emulator_of(client);
	const struct fabric *fabric = emulator->sim.fabric;
	const struct node *node = port_node(fabric, client->connection->port);
	struct demand demand;
	const struct packet *packet = &demand.frame.packet;
	struct qp_sender *own;

	if (size != sizeof(demand))
		return;
	memcpy(&demand, body, size);
	frame_tidy(&demand.frame, node);
	demand.frame.packet.length = MIN(packet->length, FRAME_MAX_PAYLOAD);
	if (packet->source_qp >> QP_INDEX_BITS != client->slot)
		return;
	HASH_FIND(hh, client->senders, &packet->source_qp, sizeof(packet->source_qp), own);
	if (!(demand.bytes_per_s >= 1) || !node_has_port(node, demand.port_number)) {
		if (own)
			end(own);
		return;
	}
	own = own ?: begin(client, packet->source_qp);
	sender_set(&emulator->traffic, &own->sender, node_port(fabric, node, demand.port_number),
	           &demand.frame, demand.bytes_per_s);
	timer_start(&emulator->sim.timers, &own->silence,
	            fabric_now_ns(fabric) + fabric_real_span(fabric, SILENCE_NS));
	if (demand.lateness > 1)
		lateness_note(&emulator->lateness, MIN(demand.lateness, SLOWDOWN_MAX));
}

void verbs_demands_end(struct verbs_client *client)
{
	struct qp_sender *own, *next;

	HASH_ITER(hh, client->senders, own, next)
		end(own);
}
