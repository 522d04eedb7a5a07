/* An id joins a multicast group through the SA. Ethernet's switches need no word of it. */
#include "host/cm/internal.h"

#define JOIN_TIMEOUT_MS 3000
#define ENOTSUPP        524 /* Linux lets this code of its own out, for an IPv6 group on RoCE v2. */

/* These are the bits of a query's components. */
enum {
	BY_GROUP = BIT(0),
	BY_MEMBER = BY_GROUP | BIT(1) | BIT(16),
	BY_KEYS_AND_CLASS = BIT(2) | BIT(6) | BIT(7) | BIT(12) | BIT(13),
	BY_LIMITS = BIT(4) | BIT(5) | BIT(8) | BIT(9) | BIT(14),
};

/* IPoIB's rule makes the GID, but the UDP space has a signature of its own. */
static struct gid group_gid(const struct cm_id *id, const union cm_address *address)
{
	struct gid gid = cm_address_gid(address);
	bool is_v4 = address->family == AF_INET;
	uint64_t signature = (is_v4 ? 0x4000 : 0x6000) | (id->space == RDMA_PS_UDP ? 0x01 : 0x1b);
	uint64_t prefix = UINT64_C(0xff12) << 48 | signature << 32 | (uint64_t)id->path.pkey << 16;

	if (cm_address_is_any(address))
		return (struct gid){};
	if (address->family == AF_IB || (gid.prefix >> 32 & 0xfff0ffff) == MGID_FROM_SA >> 32)
		return gid;
	return is_v4 ? (struct gid){ prefix, gid.guid & bits_max(28) }
	             : (struct gid){ prefix | (gid.prefix & 0xffff), gid.guid };
}

static void tell(struct membership *membership, int failure)
{
	const struct member_record *group = &membership->record;
	struct rdma_ucm_event_resp record = { .event = CM_MULTICAST_ERROR, .status = failure };
	struct cm_id *id = membership->id;
	struct cm_event *event;

	membership->is_joined = !failure;
	if (!failure) {
		record.event = CM_MULTICAST_JOIN;
		record.param.ud.qp_num = QP_MULTICAST;
		record.param.ud.qkey = id_qkey(id);
		record.param.ud.ah_attr = path_address(
			id, &(struct path_record){ .destination = group->group,
		                                   .source = id->path.source,
		                                   .dlid = group->mlid,
		                                   .flow_label = group->flow_label,
		                                   .hop_limit = group->hop_limit,
		                                   .traffic_class = group->traffic_class,
		                                   .sl = group->sl,
		                                   .rate = group->rate });
	}
	event = id_tell(id, &record);
	if (!event)
		return;
	event->membership = membership;
	event->record.uid = membership->uid;
	event->record.id = membership->number;
}

static int ask(struct membership *membership, struct sa_query *query, uint8_t method,
               uint64_t components, const struct member_record *record)
{
	return sa_ask(
		membership->id, query,
		(struct sa_request){ method, SA_ATTR_MEMBER, components, record, JOIN_TIMEOUT_MS });
}

static void take_group(struct sa_query *query, int failure, const uint8_t *record)
{
	struct membership *membership = container_of(query, struct membership, query);
	uint8_t own_state = membership->record.join_state;

	if (!failure)
		ib_member_record.decode(record, &membership->record);
	membership->record.join_state = own_state;
	tell(membership, failure);
}

/* A new group copies the settings of IPoIB's broadcast group, which a real host has joined. */
static void take_broadcast_group(struct sa_query *query, int failure, const uint8_t *record)
{
	struct membership *membership = container_of(query, struct membership, query);
	struct cm_id *id = membership->id;
	struct member_record wanted;

	if (!failure) {
		ib_member_record.decode(record, &wanted);
		wanted.group = membership->record.group;
		wanted.port = id->path.source;
		wanted.join_state = membership->record.join_state;
		wanted.qkey = id_qkey(id);
		wanted.pkey = id->path.pkey;
		query->done = take_group;
		failure = ask(membership, query, METHOD_SET,
		              BY_MEMBER | BY_KEYS_AND_CLASS |
		                      (id->space == RDMA_PS_IPOIB ? BY_LIMITS : 0),
		              &wanted);
	}
	if (failure)
		tell(membership, failure);
}

static int join(struct membership *membership, const union cm_address *address)
{
	struct cm_id *id = membership->id;

	if (!port_layer(id->port)->has_manager) {
		if (address->family != AF_INET)
			return -ENOTSUPP;
		membership->record.group = cm_address_gid(address);
		membership->record.hop_limit = ROCE_HOP_LIMIT;
		tell(membership, 0);
		return 0;
	}
	membership->record.group = group_gid(id, address);
	membership->query.done = take_broadcast_group;
	return ask(membership, &membership->query, METHOD_GET, BY_GROUP,
	           &(struct member_record){ .group = ipoib_broadcast_gid(id->path.pkey) })
	               ? -EADDRNOTAVAIL
	               : 0;
}

int id_join(struct cm_id *id, const union cm_address *group, enum join_state state, uint64_t uid,
            uint32_t *number)
{
	struct numbering *numbering = &id->file->host->memberships;
	struct membership *membership;
	int failure;

	if ((id->stage != STAGE_BOUND && id->stage != STAGE_ADDRESS_RESOLVED) ||
	    id->qp_type != IBV_QPT_UD ||
	    (!port_layer(id->port)->has_manager && cm_address_is_zero(group)))
		return -EINVAL;
	if (numbers_are_used_up(numbering))
		return -ENOMEM;
	membership = NEW(struct membership, 1);
	*membership = (struct membership){ .id = id, .uid = uid, .record.join_state = state };
	*number = membership->number = number_take(numbering, membership);
	DL_APPEND(id->memberships, membership);
	failure = join(membership, group);
	if (failure)
		membership_end(membership);
	return failure;
}

/* The SA knows a port as one member, however many of its ids have joined. */
static bool is_last_of_port(const struct membership *leaver)
{
	array_for_each(owner, &leaver->id->file->host->memberships.owners) {
		const struct membership *other = *owner;

		if (other && other != leaver && other->id->port == leaver->id->port &&
		    (other->is_joined || other->query.serial) &&
		    gid_equal(other->record.group, leaver->record.group) &&
		    other->record.join_state == leaver->record.join_state)
			return false;
	}
	return true;
}

void membership_end(struct membership *membership)
{
	bool may_be_known = membership->is_joined ||
	                    (membership->query.serial && membership->query.done == take_group);
	struct cm_id *id = membership->id;
	struct cm_event *event, *next;

	membership->record.port = id->path.source;
	if (may_be_known && port_layer(id->port)->has_manager && is_last_of_port(membership))
		ask(membership, nullptr, SA_DELETE, BY_MEMBER, &membership->record);
	sa_cancel(id->file->host, &membership->query);
	DL_FOREACH_SAFE2(id->events, event, next, next_of_id)
		if (event->membership == membership)
			event_drop(event);
	number_give_back(&id->file->host->memberships, membership->number);
	DL_DELETE(id->memberships, membership);
	free(membership);
}

void id_lose_groups(struct cm_id *id)
{
	struct membership *membership;

	DL_FOREACH(id->memberships, membership)
		if (membership->is_joined)
			tell(membership, -ENETRESET);
}
