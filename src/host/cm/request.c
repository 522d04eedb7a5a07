/* A request for a connection, or for a datagram service, finds its listener and gets a new id. */
#include "host/cm/internal.h"
#include "model/tables.h"
#include "net/address.h"

/* The addresses are the receiver's view, and have family 0 unless the request names IP's. */
struct request {
	const struct cm_arrival *arrival;
	const struct cm_message *message;
	uint8_t qp_type;
	union cm_address own, peer;
};

static void refuse(const struct request *request, enum cm_reason reason)
{
	struct cm_message answer = { CM_REJ, .subject = SUBJECT_REQ, .reason = reason };

	if (request->qp_type == IBV_QPT_UD)
		answer = (struct cm_message){
			CM_SIDR_REP, .service_id = request->message->service_id,
			.reason = reason == REJECT_NO_SERVICE ? SIDR_NO_SERVICE : SIDR_REJECTED
		};
	arrival_answer(request->arrival, answer);
}

/* It returns false if the addresses cannot be meant for the port's interface. */
static bool read_addresses(struct request *request)
{
	const struct fabric *fabric = request->arrival->host->service->fabric;
	struct cm_ip_header header;
	sa_family_t family;

	cm_ip_header.decode(request->message->data, &header);
	family = header.ip_version == 4 ? AF_INET : header.ip_version == 6 ? AF_INET6 : 0;
	if (header.version || !family)
		return !header.version;
	request->own = cm_address_make(family, header.destination);
	request->peer = cm_address_make(family, header.source);
	cm_address_set_port(&request->own, (uint16_t)request->message->service_id);
	cm_address_set_port(&request->peer, header.source_port);
	return !cm_address_is_any(&request->own) && !cm_address_is_any(&request->peer) &&
	       pkey_base(request->message->path.pkey) ==
	               pkey_base(*pkey_table(fabric, request->arrival->port));
}

static bool is_meant(const struct cm_id *listener, const struct request *request)
{
	const union cm_address *bound = &listener->source;

	if (listener->qp_type && listener->qp_type != request->qp_type)
		return false;
	if (!request->own.family || bound->family == AF_IB)
		return bound->family == AF_IB &&
		       (!listener->port || listener->port == request->arrival->port);
	if (!cm_address_is_any(bound))
		return cm_address_equal(bound, &request->own);
	return !listener->is_of_one_family || bound->family == request->own.family;
}

/* If there is none, it refuses the request. The reason says whether any listens on the adapter. */
static struct cm_id *find_listener(struct request *request)
{
	const struct cm_arrival *arrival = request->arrival;
	bool is_valid = read_addresses(request), is_offered = false;

	for (struct cm_id *id = service_owners(arrival->host, request->message->service_id); id;
	     id = id->next_bound) {
		if (id->stage != STAGE_LISTEN ||
		    (id->port && id->port->node != arrival->port->node))
			continue;
		if (is_valid && is_meant(id, request))
			return id;
		is_offered = true;
	}
	refuse(request, is_offered ? REJECT_BY_PROGRAM : REJECT_NO_SERVICE);
	return nullptr;
}

static struct path_record path_back(const struct request *request)
{
	const struct cm_message *message = request->message;
	const struct ib_user_mad_hdr *from = &request->arrival->from;
	struct path_record path = message->path;

	path.service_id[0] = message->service_id >> 32;
	path.service_id[1] = (uint32_t)message->service_id;
	path.source = message->path.destination;
	path.destination = message->path.source;
	path.slid = message->is_subnet_local || !from->lid ? message->path.dlid : from->path_bits;
	path.dlid = be16toh(from->lid);
	path.hop_limit = from->grh_present ? from->hop_limit : 0;
	path.reversible = true;
	path.mtu.selector = path.rate.selector = SELECT_EXACTLY;
	path.life = (struct selected){ SELECT_EXACTLY, MAX(message->ack_timeout, 1) - 1 };
	return path;
}

static union cm_address ib_address(const struct path_record *path, struct gid gid)
{
	union cm_address address = cm_address_make(AF_IB, gid);

	address.ib.pkey = htons(path->pkey);
	address.ib.flow_info = htonl(path->flow_label);
	return address;
}

static void take_addresses(struct cm_id *id, const struct cm_id *listener,
                           const struct request *request)
{
	id->has_interface = request->own.family;
	id->source = request->own;
	id->destination = request->peer;
	if (listener->source.family != AF_IB)
		return;
	id->source = id->has_route ? ib_address(&id->path, id->path.source) : listener->source;
	id->source.ib.service_id = htobe64(request->message->service_id);
	id->source.ib.service_mask = UINT64_MAX;
	id->destination = id->has_route ? ib_address(&id->path, id->path.destination)
	                                : cm_address_make(AF_IB, (struct gid){});
}

static void begin(struct cm_id *id, const struct request *request)
{
	const struct cm_message *message = request->message;
	const struct cm_arrival *arrival = request->arrival;
	struct exchange *exchange = &id->exchange;

	exchange_begin(id);
	exchange->tid = message->tid;
	exchange->to = arrival->from;
	if (id->qp_type == IBV_QPT_UD) {
		id_attach(id, arrival->port,
		          port_gid(id_fabric(id), arrival->port, arrival->from.gid_index),
		          message->path.pkey);
		exchange_meet(id, message->guid, message->sender_id, NONE);
		exchange_move(id, STEP_SIDR_RECEIVED);
		return;
	}
	id->port = arrival->port;
	id->path = path_back(request);
	id->has_route = true;
	exchange->remote_psn = message->psn;
	exchange->responder_resources = message->initiator_depth;
	exchange->initiator_depth = message->responder_resources;
	exchange->retry_count = message->retry_count;
	exchange->rnr_retry_count = message->rnr_retry_count;
	exchange->ack_timeout = id->path.life.code + 1;
	exchange->max_retries = message->max_retries;
	exchange->wait_ns = cm_time_ns(message->sender_timeout);
	exchange_meet(id, message->guid, message->sender_id, message->qp);
	exchange_move(id, STEP_REQ_RECEIVED);
}

static void announce(struct cm_id *listener, struct cm_id *id, const struct cm_message *message)
{
	struct rdma_ucm_event_resp event =
		message_event(message, CM_CONNECT_REQUEST,
	                      listener->source.family == AF_IB ? 0 : cm_ip_header.wire_size);

	id->request = id_tell(listener, &event);
	id->request->newcomer = id;
	id->request->record.id = id->number;
	listener->backlog--;
}

static bool fits_port(const struct cm_arrival *arrival)
{
	const struct fabric *fabric = arrival->host->service->fabric;
	const struct path_record *path = &arrival->message.path;

	return port_gid_index(fabric, arrival->port, path->destination) >= 0 &&
	       pkey_slot(fabric, arrival->port, path->pkey) >= 0;
}

void request_take(const struct cm_arrival *arrival)
{
	const struct cm_message *message = &arrival->message;
	bool is_datagram = message->attribute == CM_SIDR_REQ;
	struct request request = { arrival, message,
		                   is_datagram                          ? IBV_QPT_UD
		                   : message->transport == TRANSPORT_UC ? IBV_QPT_UC
		                                                        : IBV_QPT_RC };
	struct cm_id *listener =
		is_datagram || !arrival_is_stale(arrival) ? find_listener(&request) : nullptr;
	struct cm_id *id;

	if (!listener)
		return;
	if (!is_datagram && !fits_port(arrival)) {
		refuse(&request, REJECT_BAD_GID);
		return;
	}
	id = listener->backlog && listener->uid
	             ? id_new(listener->file, listener->space, request.qp_type)
	             : nullptr;
	/* A REQ that finds the backlog full is dropped, and comes again. */
	if (!id) {
		if (is_datagram)
			refuse(&request, REJECT_BY_PROGRAM);
		return;
	}
	begin(id, &request);
	take_addresses(id, listener, &request);
	announce(listener, id, message);
}
