/* An exchange is an id's talk with its peer. It repeats what is lost, and gives up in the end. */
#include "host/cm/internal.h"

#define TIME_CODE_MAX 31

uint64_t cm_time_ns(uint8_t code)
{
	return NS_PER_MS << (MIN(MAX(code, 8), TIME_CODE_MAX) - 8);
}

/* A sum of two powers of two is nearer to the next if they are alike. */
uint8_t cm_ack_timeout(uint8_t packet_life, uint8_t ack_delay)
{
	int both_ways = packet_life + 1;

	return MIN(MAX(both_ways, ack_delay) + (abs(both_ways - ack_delay) <= 1), TIME_CODE_MAX);
}

static void transmit(struct cm_service *service, const struct port *port,
                     const struct ib_user_mad_hdr *to, uint8_t mad[MAD_IB_SIZE])
{
	struct packet packet = { .payload = mad, .length = MAD_IB_SIZE };

	umad_address(service->fabric, port, QP_GSI, to, &packet);
	mad_service_send(service->mads, port, &packet);
}

void cm_transmit(struct cm_service *service, const struct port *port,
                 const struct ib_user_mad_hdr *to, const struct cm_message *message)
{
	uint8_t mad[MAD_IB_SIZE];

	cm_encode(message, mad);
	transmit(service, port, to, mad);
}

void exchange_begin(struct cm_id *id)
{
	struct exchange *exchange = &id->exchange;

	exchange->own_id = cm_next_serial(id_service(id));
	HASH_ADD(hh, id->file->host->exchanges, own_id, sizeof(exchange->own_id), exchange);
	id->stage = STAGE_CONNECT;
}

struct cm_id *id_by_own_id(const struct cm_host *host, uint32_t own_id)
{
	struct exchange *exchange;

	HASH_FIND(hh, host->exchanges, &own_id, sizeof(own_id), exchange);
	return exchange ? container_of(exchange, struct cm_id, exchange) : nullptr;
}

static struct peer_name *name_find(struct peer_name *table, uint64_t guid, uint32_t number)
{
	struct peer_name wanted = { { guid, number } }, *name;

	HASH_FIND(hh, table, &wanted.key, sizeof(wanted.key), name);
	return name;
}

static void name_add(struct peer_name **table, struct peer_name *name, uint64_t guid,
                     uint32_t number)
{
	*name = (struct peer_name){ { guid, number } };
	HASH_ADD(hh, *table, key, sizeof(name->key), name);
}

static void name_remove(struct peer_name **table, struct peer_name *name)
{
	if (name->hh.tbl)
		HASH_DEL(*table, name);
	name->hh.tbl = nullptr;
}

struct cm_id *id_by_peer_id(const struct cm_host *host, uint64_t guid, uint32_t peer_id)
{
	struct peer_name *name = name_find(host->peers, guid, peer_id);

	return name ? container_of(name, struct cm_id, exchange.peer) : nullptr;
}

struct cm_id *id_by_peer_qp(const struct cm_host *host, uint64_t guid, uint32_t qp)
{
	struct peer_name *name = name_find(host->peer_qps, guid, qp);

	return name ? container_of(name, struct cm_id, exchange.peer_qp) : nullptr;
}

void exchange_meet(struct cm_id *id, uint64_t guid, uint32_t peer_id, uint32_t qp)
{
	id->exchange.peer_id = peer_id;
	id->exchange.remote_qp = qp;
	name_add(&id->file->host->peers, &id->exchange.peer, guid, peer_id);
	if (qp != NONE)
		name_add(&id->file->host->peer_qps, &id->exchange.peer_qp, guid, qp);
}

static void leave_timewait(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);

	exchange_move(id, STEP_OVER);
	if (id->stage == STAGE_DISCONNECT)
		ID_TELL(id, CM_TIMEWAIT_EXIT);
}

void exchange_move(struct cm_id *id, enum cm_step step)
{
	struct exchange *exchange = &id->exchange;

	exchange->step = step;
	id_stop_timer(id);
	if (step == STEP_TIMEWAIT)
		id_set_timer(id, leave_timewait, cm_time_ns(exchange->ack_timeout));
	if (step != STEP_TIMEWAIT && step != STEP_OVER)
		return;
	name_remove(&id->file->host->peers, &exchange->peer);
	name_remove(&id->file->host->peer_qps, &exchange->peer_qp);
}

void exchange_end(struct cm_id *id)
{
	exchange_move(id, STEP_OVER);
	if (id->exchange.own_id)
		HASH_DEL(id->file->host->exchanges, &id->exchange);
	id->exchange.own_id = 0;
}

static void sign(const struct exchange *exchange, struct cm_message *message)
{
	message->tid = message->tid ?: exchange->tid;
	message->sender_id = exchange->own_id;
	message->receiver_id = exchange->peer_id;
}

void exchange_send(struct cm_id *id, struct cm_message *message)
{
	sign(&id->exchange, message);
	cm_transmit(id_service(id), id->port, &id->exchange.to, message);
}

void id_disconnected(struct cm_id *id, int status)
{
	if (id->stage != STAGE_CONNECT)
		return;
	id->stage = STAGE_DISCONNECT;
	ID_TELL(id, CM_DISCONNECTED, .status = status);
}

static void give_up(struct cm_id *id)
{
	if (id->exchange.step == STEP_DREQ_SENT) {
		exchange_move(id, STEP_TIMEWAIT);
		id_disconnected(id, -ETIMEDOUT);
		return;
	}
	exchange_move(id, STEP_OVER);
	id_explain(id,
	           id->exchange.was_put_off ? "the other program has not answered"
	                                    : "no answer has come",
	           true);
	ID_TELL(id, CM_UNREACHABLE, .status = -ETIMEDOUT);
}

static void send_again(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);
	struct exchange *exchange = &id->exchange;

	if (exchange->retries++ == exchange->max_retries) {
		give_up(id);
		return;
	}
	transmit(id_service(id), id->port, &exchange->to, exchange->pending);
	id_set_timer(id, send_again, exchange->this_wait_ns);
}

void exchange_ask(struct cm_id *id, struct cm_message *message, enum cm_step step)
{
	struct exchange *exchange = &id->exchange;

	exchange_move(id, step);
	sign(exchange, message);
	cm_encode(message, exchange->pending);
	exchange->retries = 0;
	exchange->was_put_off = false;
	exchange->this_wait_ns = id_service(id)->resend_ns ?: exchange->wait_ns;
	transmit(id_service(id), id->port, &exchange->to, exchange->pending);
	id_set_timer(id, send_again, exchange->this_wait_ns);
}

void exchange_put_off(struct cm_id *id, uint8_t timeout)
{
	struct exchange *exchange = &id->exchange;

	if (exchange->was_put_off)
		return;
	exchange->was_put_off = true;
	exchange->this_wait_ns = cm_time_ns(timeout) + cm_time_ns(exchange->ack_timeout);
	id_set_timer(id, send_again, exchange->this_wait_ns);
}
