/* These rules decide what an agent may register, and which agent gets a MAD. */
#include <errno.h>
#include <utlist.h>

#include "host/mad/internal.h"
#include "wire/rmpp.h"

#define CLASS_LIMIT         0x50
#define CLASS_VERSION_LIMIT 0x83
#define OUIS_OF_A_CLASS     8
#define TID_HIGH_LIMIT      (UINT32_C(1) << 24)

static bool claim_is_valid(const struct ib_user_mad_reg_req2 *claim)
{
	uint8_t class = claim->mgmt_class;

	if (claim->qpn > QP_GSI || claim->rmpp_version > RMPP_VERSION_1 || claim->oui >> 24)
		return false;
	if (!class)
		return !(claim->flags & IB_USER_MAD_USER_RMPP);
	return claim->mgmt_class_version < CLASS_VERSION_LIMIT &&
	       (class < CLASS_LIMIT || class == CLASS_SM_DIRECTED) &&
	       class_is_smp(class) == (claim->qpn == QP_SMI) &&
	       (!class_has_oui(class) || claim->oui) &&
	       (!claim->rmpp_version || rmpp_data_offset(class));
}

static bool claim_covers(const struct ib_user_mad_reg_req2 *claim, uint8_t class, uint8_t version,
                         uint32_t oui)
{
	return claim->mgmt_class == class && claim->mgmt_class_version == version &&
	       (!class_has_oui(class) || claim->oui == oui);
}

/* An agent that claims no method still takes up room for its OUI. */
static bool is_listed(const struct ib_user_mad_reg_req2 *claim)
{
	return claim->mgmt_class &&
	       (claim->method_mask[0] || claim->method_mask[1] || class_has_oui(claim->mgmt_class));
}

static struct mad_agent **agents_at(const struct mad_service *service, const struct port *port)
{
	return &service->agents_at[port->end_port];
}

static bool claim_is_taken(const struct mad_file *file, const struct ib_user_mad_reg_req2 *claim)
{
	for (const struct mad_agent *other = *agents_at(file->service, file->port); other;
	     other = other->next_at_port)
		if (!file->gives_way && !other->file->gives_way &&
		    claim_covers(&other->claim, claim->mgmt_class, claim->mgmt_class_version,
		                 claim->oui) &&
		    (other->claim.method_mask[0] & claim->method_mask[0] ||
		     other->claim.method_mask[1] & claim->method_mask[1]))
			return true;
	return false;
}

static bool has_room_for_oui(const struct mad_file *file, const struct ib_user_mad_reg_req2 *claim)
{
	uint32_t others[OUIS_OF_A_CLASS];
	unsigned count = 0;

	for (const struct mad_agent *other = *agents_at(file->service, file->port);
	     other && count < OUIS_OF_A_CLASS; other = other->next_at_port) {
		bool is_new = other->claim.oui != claim->oui &&
		              claim_covers(&other->claim, claim->mgmt_class,
		                           claim->mgmt_class_version, other->claim.oui);

		for (unsigned i = 0; i < count; i++)
			is_new &= others[i] != other->claim.oui;
		if (is_new)
			others[count++] = other->claim.oui;
	}
	return count < OUIS_OF_A_CLASS;
}

static struct mad_agent *agent_by_tid(const struct mad_service *service, uint32_t tid_high)
{
	struct mad_agent *agent;

	HASH_FIND(hh, service->agents_by_tid, &tid_high, sizeof(tid_high), agent);
	return agent;
}

static uint32_t next_tid_high(struct mad_service *service)
{
	do
		service->last_tid_high = service->last_tid_high % (TID_HIGH_LIMIT - 1) + 1;
	while (agent_by_tid(service, service->last_tid_high));
	return service->last_tid_high;
}

int mad_file_register(struct mad_file *file, const struct ib_user_mad_reg_req2 *request)
{
	struct mad_service *service = file->service;
	struct mad_agent *agent;
	uint32_t id = 0;

	while (id < UMAD_MAX_AGENTS && file->agents[id])
		id++;
	if (id == UMAD_MAX_AGENTS)
		return -ENOMEM;
	if (request->qpn == QP_SMI && !port_layer(file->port)->has_manager)
		return -EPROTONOSUPPORT;
	if (!claim_is_valid(request) || claim_is_taken(file, request))
		return -EINVAL;
	if (class_has_oui(request->mgmt_class) && !has_room_for_oui(file, request))
		return -ENOMEM;

	agent = NEW(struct mad_agent, 1);
	*agent = (struct mad_agent){
		.file = file, .id = id, .tid_high = next_tid_high(service), .claim = *request
	};
	HASH_ADD(hh, service->agents_by_tid, tid_high, sizeof(agent->tid_high), agent);
	if (is_listed(request) && file->gives_way)
		LL_APPEND2(*agents_at(service, file->port), agent, next_at_port);
	else if (is_listed(request))
		LL_PREPEND2(*agents_at(service, file->port), agent, next_at_port);
	file->agents[id] = agent;
	file->senders[id] = (struct umad_agent){
		.tid_high = agent->tid_high,
		.qp = request->qpn,
		.has_rmpp = request->rmpp_version,
		.kernel_rmpp = request->rmpp_version && !(request->flags & IB_USER_MAD_USER_RMPP),
	};
	return (int)id;
}

int mad_file_unregister(struct mad_file *file, uint32_t id)
{
	struct mad_agent *agent = id < UMAD_MAX_AGENTS ? file->agents[id] : nullptr;
	struct mad_send *send, *next;

	if (!agent)
		return -EINVAL;
	HASH_ITER(hh, file->sends, send, next)
		if (send->agent == agent)
			mad_send_finish(send);
	rmpp_cancel_receives(agent);
	if (is_listed(&agent->claim))
		LL_DELETE2(*agents_at(file->service, file->port), agent, next_at_port);
	HASH_DEL(file->service->agents_by_tid, agent);
	file->agents[id] = nullptr;
	file->senders[id] = (struct umad_agent){};
	free(agent);
	return 0;
}

void mad_file_open(struct mad_file *file, struct mad_service *service, const struct port *port)
{
	file->service = service;
	file->port = port;
}

void mad_file_close(struct mad_file *file)
{
	for (uint32_t id = 0; id < UMAD_MAX_AGENTS; id++)
		mad_file_unregister(file, id);
}

struct mad_agent *mad_agent_find(struct mad_service *service, const struct port *port,
                                 const uint8_t *mad)
{
	uint8_t method = mad[MAD_METHOD];
	struct mad_agent *agent;

	if (mad_is_response(mad)) {
		agent = agent_by_tid(service, mad_tid(mad) >> 32);
		return agent && agent->file->port == port ? agent : nullptr;
	}
	for (agent = *agents_at(service, port); agent; agent = agent->next_at_port)
		if (claim_covers(&agent->claim, mad[MAD_CLASS], mad[MAD_CLASS_VERSION],
		                 mad_oui(mad)) &&
		    agent->claim.method_mask[method / 64] >> method % 64 & 1)
			break;
	return agent;
}

void mad_agent_transmit(struct mad_agent *agent, const struct ib_user_mad_hdr *header,
                        const uint8_t *mad, size_t length)
{
	struct mad_file *file = agent->file;
	struct packet packet = { .payload = (uint8_t *)mad, .length = length };

	umad_address(file->service->fabric, file->port, agent_sender(agent)->qp, header, &packet);
	mad_service_send(file->service, file->port, &packet);
}

void mad_agent_deliver(struct mad_agent *agent, struct arrival *arrival)
{
	arrival->header.id = agent->id;
	arrival->header.length = arrival->length;
	agent->file->deliver(agent->file, &arrival->header, arrival->mad, arrival->length);
}
