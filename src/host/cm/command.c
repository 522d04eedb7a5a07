/* A write to the rdma_cm device is checked here, and passed to what it asks for. */
#include "host/cm/internal.h"

struct cm_call {
	struct cm_file *file, *source;
	struct cm_id *id;
	const struct cm_command *given;
	union cm_response *response;
	size_t response_size; /* A handler may lower it. */
};

#define ADDRESS(member) cm_address_read(&(member), sizeof(member))

static int create_id(struct cm_call *call)
{
	const struct rdma_ucm_create_id *given = &call->given->create_id;
	struct cm_id *id;

	if (given->ps != RDMA_PS_TCP && given->ps != RDMA_PS_UDP && given->ps != RDMA_PS_IPOIB &&
	    given->ps != RDMA_PS_IB)
		return -EINVAL;
	id = id_new(call->file, given->ps,
	            given->ps == RDMA_PS_IB    ? given->qp_type
	            : given->ps == RDMA_PS_TCP ? IBV_QPT_RC
	                                       : IBV_QPT_UD);
	if (!id)
		return -ENOMEM;
	id->uid = given->uid;
	call->response->number = id->number;
	return 0;
}

static int destroy_id(struct cm_call *call)
{
	call->response->number = call->id->events_read;
	id_destroy(call->id);
	return 0;
}

static int migrate_id(struct cm_call *call)
{
	/* An id that the program has not heard of goes only with its listener. */
	if (call->id->request)
		return -ENOENT;
	call->response->number = call->id->events_read;
	if (call->source != call->file)
		id_migrate(call->id, call->file);
	return 0;
}

static int get_event(struct cm_call *call)
{
	return event_read(call->file, &call->response->event);
}

static bool has_size(const union cm_address *address, size_t size)
{
	return size && size == cm_address_size(address);
}

static int bind_ip(struct cm_call *call)
{
	union cm_address address = ADDRESS(call->given->bind_ip.addr);

	return address.family ? id_bind(call->id, &address) : -EINVAL;
}

static int bind_any(struct cm_call *call)
{
	const struct rdma_ucm_bind *given = &call->given->bind;
	union cm_address address = ADDRESS(given->addr);

	return !given->reserved && has_size(&address, given->addr_size)
	               ? id_bind(call->id, &address)
	               : -EINVAL;
}

static int resolve_ip(struct cm_call *call)
{
	const struct rdma_ucm_resolve_ip *given = &call->given->resolve_ip;
	union cm_address source = ADDRESS(given->src_addr), destination = ADDRESS(given->dst_addr);

	if (source.family != given->src_addr.sin6_family || !destination.family)
		return -EINVAL;
	return id_resolve_address(call->id, &source, &destination, given->timeout_ms);
}

static int resolve_any(struct cm_call *call)
{
	const struct rdma_ucm_resolve_addr *given = &call->given->resolve_addr;
	union cm_address source = ADDRESS(given->src_addr), destination = ADDRESS(given->dst_addr);

	if (given->reserved || (given->src_size && !has_size(&source, given->src_size)) ||
	    !has_size(&destination, given->dst_size))
		return -EINVAL;
	return id_resolve_address(call->id, &source, &destination, given->timeout_ms);
}

static int resolve_route(struct cm_call *call)
{
	return id_resolve_route(call->id, call->given->resolve_route.timeout_ms);
}

static int query_route(struct cm_call *call)
{
	id_describe_route(call->id, &call->response->route);
	return 0;
}

static int query_path(struct cm_call *call)
{
	auto paths = &call->response->paths;
	size_t head = offsetof(typeof(*paths), first);

	paths->count = call->id->has_route;
	paths->first.flags = PATH_FOR_ALL;
	ib_path_record.encode(&call->id->path, (uint8_t *)paths->first.path_rec);
	call->response_size =
		paths->count && call->response_size >= sizeof(*paths) ? sizeof(*paths) : head;
	return 0;
}

static int query(struct cm_call *call)
{
	uint32_t option = call->given->query.option;

	if (option == RDMA_USER_CM_QUERY_PATH)
		return query_path(call);
	if (option > RDMA_USER_CM_QUERY_GID)
		return -ENOSYS;
	if (call->response_size < offsetof(struct rdma_ucm_query_addr_resp, ibdev_index))
		return -ENOSPC;
	id_describe_addresses(call->id, option == RDMA_USER_CM_QUERY_GID,
	                      &call->response->addresses);
	return 0;
}

static int init_qp_attr(struct cm_call *call)
{
	return id_describe_qp(call->id, call->given->init_qp_attr.qp_state, &call->response->qp);
}

static int start_listening(struct cm_call *call)
{
	return id_listen(call->id, call->given->listen.backlog);
}

static int start_connecting(struct cm_call *call)
{
	return id_connect(call->id, &call->given->connect.conn_param, call->given->connect.ece);
}

static int take_request(struct cm_call *call)
{
	const struct rdma_ucm_accept *given = &call->given->accept;
	int failure = id_accept(call->id, &given->conn_param, given->ece);

	if (failure || !given->conn_param.valid)
		return failure;
	call->id->uid = given->uid;
	if (call->id->request)
		event_drop(call->id->request);
	return 0;
}

static int reject(struct cm_call *call)
{
	const struct rdma_ucm_reject *given = &call->given->reject;
	uint16_t reason = given->reason ?: REJECT_BY_PROGRAM;

	if (reason != REJECT_BY_PROGRAM && reason != REJECT_VENDOR_OPTION)
		return -EINVAL;
	return id_reject(call->id, reason, given->private_data, given->private_data_len);
}

static int disconnect(struct cm_call *call)
{
	return id_disconnect(call->id);
}

static int notify(struct cm_call *call)
{
	return call->given->notify.event == IBV_EVENT_COMM_EST ? id_establish(call->id) : -EINVAL;
}

static int set_path(struct cm_id *id, const struct ib_path_rec_data *paths, size_t size)
{
	struct path_record path = {};

	for (size_t i = 0;
	     !(size % sizeof(*paths)) && i < MIN(size / sizeof(*paths), CM_OPTION_PATHS); i++) {
		if (paths[i].flags == PATH_FOR_ALL) {
			ib_path_record.decode((const uint8_t *)paths[i].path_rec, &path);
			return id_set_route(id, &path);
		}
	}
	return -EINVAL;
}

static int set_option(struct cm_call *call)
{
	const struct rdma_ucm_set_option *given = &call->given->set_option;
	auto value = &call->given->option;
	struct cm_id *id = call->id;
	bool is_byte = given->optlen == sizeof(value->byte),
	     is_flag = given->optlen == sizeof(value->flag);

	if (given->level == RDMA_OPTION_IB && given->optname == RDMA_OPTION_IB_PATH)
		return set_path(id, value->paths, given->optlen);
	if (given->level != RDMA_OPTION_ID || given->optname > RDMA_OPTION_ID_ACK_TIMEOUT)
		return -ENOSYS;
	if (given->optname == RDMA_OPTION_ID_TOS && is_byte) {
		id->type_of_service = value->byte;
	} else if (given->optname == RDMA_OPTION_ID_ACK_TIMEOUT && is_byte &&
	           id->qp_type == IBV_QPT_RC) {
		id->ack_timeout = value->byte;
	} else if (given->optname == RDMA_OPTION_ID_REUSEADDR && is_flag &&
	           (value->flag ? id->stage != STAGE_LISTEN : id->stage == STAGE_IDLE)) {
		id->may_share_port = value->flag;
	} else if (given->optname == RDMA_OPTION_ID_AFONLY && is_flag &&
	           (id->stage == STAGE_IDLE || id->stage == STAGE_BOUND)) {
		id->is_of_one_family = value->flag;
		id->chose_families = true;
	} else {
		return -EINVAL;
	}
	return 0;
}

static int join_ip(struct cm_call *call)
{
	const struct rdma_ucm_join_ip_mcast *given = &call->given->join_ip_mcast;
	union cm_address group = ADDRESS(given->addr);

	return group.family
	               ? id_join(call->id, &group, JOIN_FULL, given->uid, &call->response->number)
	               : -EINVAL;
}

static int join_any(struct cm_call *call)
{
	const struct rdma_ucm_join_mcast *given = &call->given->join_mcast;
	union cm_address group = ADDRESS(given->addr);

	if (!has_size(&group, given->addr_size) || given->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return -EINVAL;
	return id_join(call->id, &group, given->join_flags ? JOIN_FULL_SENDER : JOIN_FULL,
	               given->uid, &call->response->number);
}

static int leave(struct cm_call *call)
{
	struct membership *membership =
		number_owner(&call->file->host->memberships, call->given->destroy_id.id);

	if (!membership || membership->id->file != call->file)
		return membership ? -EINVAL : -ENOENT;
	call->response->number = membership->events_read;
	membership_end(membership);
	return 0;
}

enum need {
	NEEDS_NOTHING,
	NEEDS_ANY_ID, /* Its device may have been removed. */
	NEEDS_ID,
	NEEDS_ADAPTER,
};

/* A row has the handler, what that needs and where the id is, and the least room for a response. */
/* clang-format off */
#define ON(need, member) NEEDS_##need, offsetof(struct cm_command, member.id)
#define UP_TO(type, member) offsetof(struct rdma_ucm_##type##_resp, member)
#define NUMBER sizeof(uint32_t)

static const struct handler {
	int (*run)(struct cm_call *call);
	enum need need;
	uint16_t id_offset, least_room, most_room;
} handlers[] = {
	[RDMA_USER_CM_CMD_CREATE_ID]     = { create_id,        NEEDS_NOTHING, 0, NUMBER, NUMBER },
	[RDMA_USER_CM_CMD_DESTROY_ID]    = { destroy_id,       ON(ANY_ID, destroy_id), NUMBER, NUMBER },
	[RDMA_USER_CM_CMD_MIGRATE_ID]    = { migrate_id,       ON(ID, migrate_id), NUMBER, NUMBER },
	[RDMA_USER_CM_CMD_GET_EVENT]     = { get_event,        NEEDS_NOTHING, 0,
	                                     UP_TO(event, reserved), sizeof(struct rdma_ucm_event_resp) },
	[RDMA_USER_CM_CMD_BIND_IP]       = { bind_ip,          ON(ID, bind_ip) },
	[RDMA_USER_CM_CMD_BIND]          = { bind_any,         ON(ID, bind) },
	[RDMA_USER_CM_CMD_RESOLVE_IP]    = { resolve_ip,       ON(ID, resolve_ip) },
	[RDMA_USER_CM_CMD_RESOLVE_ADDR]  = { resolve_any,      ON(ID, resolve_addr) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { resolve_route,    ON(ADAPTER, resolve_route) },
	[RDMA_USER_CM_CMD_QUERY_ROUTE]   = { query_route,      ON(ID, query),
	                                     UP_TO(query_route, ibdev_index), sizeof(struct rdma_ucm_query_route_resp) },
	[RDMA_USER_CM_CMD_QUERY]         = { query,            ON(ID, query),
	                                     UP_TO(query_path, path_data), sizeof(struct rdma_ucm_query_addr_resp) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR]  = { init_qp_attr,     ON(ADAPTER, init_qp_attr),
	                                     sizeof(struct ib_uverbs_qp_attr), sizeof(struct ib_uverbs_qp_attr) },
	[RDMA_USER_CM_CMD_LISTEN]        = { start_listening,  ON(ID, listen) },
	[RDMA_USER_CM_CMD_CONNECT]       = { start_connecting, ON(ADAPTER, connect) },
	[RDMA_USER_CM_CMD_ACCEPT]        = { take_request,     ON(ADAPTER, accept) },
	[RDMA_USER_CM_CMD_REJECT]        = { reject,           ON(ADAPTER, reject) },
	[RDMA_USER_CM_CMD_DISCONNECT]    = { disconnect,       ON(ADAPTER, disconnect) },
	[RDMA_USER_CM_CMD_NOTIFY]        = { notify,           ON(ADAPTER, notify) },
	[RDMA_USER_CM_CMD_SET_OPTION]    = { set_option,       ON(ID, set_option) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { join_ip,          ON(ADAPTER, join_ip_mcast), NUMBER, NUMBER },
	[RDMA_USER_CM_CMD_JOIN_MCAST]    = { join_any,         ON(ADAPTER, join_mcast), NUMBER, NUMBER },
	[RDMA_USER_CM_CMD_LEAVE_MCAST]   = { leave,            NEEDS_NOTHING, 0, NUMBER, NUMBER },
};
/* clang-format on */

static int find_id(struct cm_call *call, const struct handler *handler)
{
	const struct cm_file *owner = handler->run == migrate_id ? call->source : call->file;
	uint32_t number;

	if (handler->need == NEEDS_NOTHING)
		return 0;
	memcpy(&number, (const char *)call->given + handler->id_offset, sizeof(number));
	call->id = number_owner(&call->file->host->ids, number);
	if (!call->id || call->id->file != owner)
		return call->id || !owner ? -EINVAL : -ENOENT;
	if (handler->need == NEEDS_ANY_ID)
		return 0;
	if (call->id->stage == STAGE_DEVICE_REMOVED)
		return -ENXIO;
	if (call->file->event_count >= CM_LIMIT)
		return -ENOMEM;
	return handler->need == NEEDS_ADAPTER && !call->id->port ? -EINVAL : 0;
}

int cm_file_run(struct cm_file *file, const struct cm_command *command, struct cm_file *source,
                union cm_response *response)
{
	struct cm_call call = { file, source, .given = command, .response = response };
	const struct handler *handler;

	if (command->header.cmd >= ARRAY_SIZE(handlers))
		return -EINVAL;
	handler = &handlers[command->header.cmd];
	if (!handler->run)
		return -ENOSYS;
	if (command->header.out < handler->least_room)
		return -ENOSPC;
	memset(response, 0, sizeof(*response));
	call.response_size = MIN(command->header.out, handler->most_room);
	return find_id(&call, handler) ?: handler->run(&call) ?: (int)call.response_size;
}
