#include "server/rdma_resources.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>

#include "host/cm/id.h"
#include "server/verbs_census.h"

#define PUT(bits, attribute, value) mnl_attr_put_u##bits(reply, RDMA_NLDEV_ATTR_##attribute, value)

#define ENTRY_MAX_BYTES 512
#define KERNEL_QP_SMI   0 /* These are the kernel's codes for its own types of queue pair. */
#define KERNEL_QP_GSI   1
#define KERNEL_CQ_SIZE  1023

/* The kinds beyond a context's objects follow those. */
enum {
	KIND_CONTEXT = OBJECT_KINDS,
	KIND_CM_ID,
};

struct entry {
	struct resource resource;
	const struct cm_id *id;
	unsigned slot; /* The kernel's own have 0. */
	pid_t pid;
};

typedef void entry_visitor(void *context, const struct entry *entry);

/* For each port the kernel's MAD layer has a domain and a queue, with QP1 and perhaps QP0. */
static void visit_kernels(const struct node *node, entry_visitor *visit, void *context)
{
	unsigned first_qp = node_layer(node)->has_manager ? QP_SMI : QP_GSI, qps = 2 - first_qp;

	for (unsigned port = 1; port <= node->port_count; port++) {
		visit(context,
		      &(struct entry){ { .kind = OBJECT_PD, .handle = port, .users = qps } });
		visit(context, &(struct entry){ { .kind = OBJECT_CQ,
		                                  .handle = port,
		                                  .users = 2 * qps,
		                                  .size = KERNEL_CQ_SIZE } });
		for (unsigned qp = first_qp; qp <= QP_GSI; qp++)
			visit(context, &(struct entry){ { .kind = OBJECT_QP,
			                                  .number = qp,
			                                  .port_number = port,
			                                  .transport = TRANSPORT_UD,
			                                  .state = IBV_QPS_RTS } });
	}
}

static void visit_all(const struct server *server, const struct node *node, entry_visitor *visit,
                      void *context)
{
	const struct host *host = node_machine(server->fabric, node);
	const struct cm_id *id;

	for (const struct verbs_client *client = verbs_clients_at(server, node); client;
	     client = client->next) {
		struct entry entry = { { .kind = KIND_CONTEXT },
			               .slot = client->slot,
			               .pid = client->pid };
		struct resource *resources;
		size_t count = census_read(client, &resources);

		visit(context, &entry);
		for (size_t i = 0; i < count; i++) {
			entry.resource = resources[i];
			visit(context, &entry);
		}
		free(resources);
	}
	/* A listener that has no adapter listens on all. */
	for (uint32_t number = 0; (id = cm_next_id(&server->emulator.sim.cm, host, &number));)
		if (id->port ? port_node(server->fabric, id->port) == node
		             : id->stage == STAGE_LISTEN)
			visit(context,
			      &(struct entry){ { .kind = KIND_CM_ID,
			                         .number = id->number,
			                         .port_number = id->port ? id->port->number : 0 },
			                       id,
			                       1,
			                       id->file->pid });
	visit_kernels(node, visit, context);
}

/* A handle means something in one context, and these numbers must on the whole adapter. */
static uint32_t handle_number(const struct entry *entry, uint32_t handle)
{
	return handle * (CONTEXT_SLOTS + 1) + entry->slot;
}

static uint32_t entry_number(const struct entry *entry)
{
	const struct resource *resource = &entry->resource;

	return resource->kind == OBJECT_QP || resource->kind == KIND_CM_ID
	               ? resource->number
	               : handle_number(entry, resource->handle);
}

static void describe_qp(struct nlmsghdr *reply, const struct entry *entry)
{
	const struct resource *qp = &entry->resource;

	if (qp->transport != TRANSPORT_UD) {
		PUT(32, RES_RQPN, qp->peer_qp);
		PUT(32, RES_RQ_PSN, qp->receive_psn & PSN_MASK);
		PUT(8, RES_PATH_MIG_STATE, IBV_MIG_MIGRATED);
	}
	PUT(32, RES_SQ_PSN, qp->send_psn & PSN_MASK);
	PUT(8, RES_TYPE,
	    !entry->slot                    ? qp->number == QP_SMI ? KERNEL_QP_SMI : KERNEL_QP_GSI
	    : qp->transport == TRANSPORT_RC ? IBV_QPT_RC
	    : qp->transport == TRANSPORT_UC ? IBV_QPT_UC
	                                    : IBV_QPT_UD);
	PUT(8, RES_STATE, qp->state);
}

static void put_address(struct nlmsghdr *reply, unsigned attribute, const union cm_address *address)
{
	struct sockaddr_storage room = {};

	if (address->family)
		mnl_attr_put(reply, attribute, sizeof(room),
		             memcpy(&room, address, sizeof(*address)));
}

static void describe_cm_id(struct nlmsghdr *reply, const struct entry *entry)
{
	const struct cm_id *id = entry->id;

	if (id->exchange.own_qp) {
		PUT(32, RES_LQPN, id->exchange.own_qp);
		PUT(8, RES_TYPE, id->qp_type);
	}
	PUT(32, RES_PS, id->space);
	PUT(8, RES_STATE, id->stage);
	put_address(reply, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &id->source);
	if (id->stage != STAGE_LISTEN)
		put_address(reply, RDMA_NLDEV_ATTR_RES_DST_ADDR, &id->destination);
}

static void describe_pd(struct nlmsghdr *reply, const struct entry *entry)
{
	PUT(64, RES_USECNT, entry->resource.users);
	if (entry->slot)
		PUT(32, RES_CTXN, entry->slot);
}

static void describe_cq(struct nlmsghdr *reply, const struct entry *entry)
{
	PUT(32, RES_CQE, entry->resource.size);
	PUT(8, DEV_DIM, false);
	describe_pd(reply, entry);
}

/* Linux shows the keys only to root, which nobody needs to be here. */
static void describe_mr(struct nlmsghdr *reply, const struct entry *entry)
{
	PUT(32, RES_RKEY, entry->resource.number);
	PUT(32, RES_LKEY, entry->resource.number);
	PUT(64, RES_MRLEN, entry->resource.size);
}

static void describe_srq(struct nlmsghdr *reply, const struct entry *)
{
	PUT(8, RES_TYPE, IBV_SRQT_BASIC);
}

/* clang-format off */
#define KIND(name, NAME, number) \
	name, RDMA_NLDEV_CMD_RES_##NAME##_GET, RDMA_NLDEV_ATTR_RES_##NAME, \
	RDMA_NLDEV_ATTR_RES_##NAME##_ENTRY, RDMA_NLDEV_ATTR_RES_##number

static const struct kind {
	unsigned kind;
	const char *name;
	unsigned command, table, entry, number; /* The last three are attributes. */
	void (*describe)(struct nlmsghdr *reply, const struct entry *entry);
} kinds[] = {
	{ OBJECT_PD,    KIND("pd",    PD,    PDN),    describe_pd },
	{ OBJECT_CQ,    KIND("cq",    CQ,    CQN),    describe_cq },
	{ OBJECT_QP,    KIND("qp",    QP,    LQPN),   describe_qp },
	{ KIND_CM_ID,   KIND("cm_id", CM_ID, CM_IDN), describe_cm_id },
	{ OBJECT_MR,    KIND("mr",    MR,    MRN),    describe_mr },
	{ KIND_CONTEXT, KIND("ctx",   CTX,   CTXN) },
	{ OBJECT_SRQ,   KIND("srq",   SRQ,   SRQN),   describe_srq },
};
/* clang-format on */

static void count_entry(void *counts, const struct entry *entry)
{
	((uint64_t *)counts)[entry->resource.kind]++;
}

void resources_count(struct nlmsghdr *reply, const struct server *server, const struct node *node)
{
	struct nlattr *table = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_RES_SUMMARY);
	uint64_t counts[KIND_CM_ID + 1] = {};

	visit_all(server, node, count_entry, counts);
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		struct nlattr *row = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);

		mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kind->name);
		PUT(64, RES_SUMMARY_ENTRY_CURR, counts[kind->kind]);
		mnl_attr_nest_end(reply, row);
	}
	mnl_attr_nest_end(reply, table);
}

static const struct kind *kind_asked_for(const struct nlmsghdr *header)
{
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		if (header->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, kind->command))
			return kind;
	return nullptr;
}

bool resources_are_asked_for(const struct nlmsghdr *header)
{
	return kind_asked_for(header);
}

struct listing {
	const struct resource_request *request;
	const struct kind *kind;
	uint32_t wanted; /* A request that is no dump asks for this number. */
	struct netlink_buffer buffer;
	struct nlmsghdr *reply; /* It is null between messages. */
	struct nlattr *table;
};

static void send_message(struct listing *listing)
{
	if (listing->table)
		mnl_attr_nest_end(listing->reply, listing->table);
	netlink_reply_send(listing->request->netlink, listing->reply);
	listing->reply = nullptr;
}

static void start_message(struct listing *listing)
{
	const struct resource_request *request = listing->request;
	struct nlmsghdr *reply = listing->reply = netlink_reply_start(
		&listing->buffer, request->netlink, request->netlink->header->nlmsg_type);

	PUT(32, DEV_INDEX, request->device);
	mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_DEV_NAME, request->node->device_name);
	if (request->netlink->is_dump)
		listing->table = mnl_attr_nest_start(reply, listing->kind->table);
}

static void describe(struct nlmsghdr *reply, const struct kind *kind, const struct entry *entry)
{
	mnl_attr_put_u32(reply, kind->number, entry_number(entry));
	if (entry->resource.port_number)
		PUT(32, PORT_INDEX, entry->resource.port_number);
	if (entry->resource.pd)
		PUT(32, RES_PDN, handle_number(entry, entry->resource.pd));
	if (!entry->slot)
		mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_core");
	else if (entry->pid)
		PUT(32, RES_PID, entry->pid);
	if (kind->describe)
		kind->describe(reply, entry);
}

static void list_entry(void *context, const struct entry *entry)
{
	struct listing *listing = context;
	const struct resource_request *request = listing->request;
	bool is_dump = request->netlink->is_dump;
	struct nlattr *nest;

	if (entry->resource.kind != listing->kind->kind ||
	    (request->port_number != NONE && request->port_number &&
	     request->port_number != entry->resource.port_number) ||
	    (!is_dump && (listing->reply || entry_number(entry) != listing->wanted)))
		return;
	if (!listing->reply)
		start_message(listing);
	nest = is_dump ? mnl_attr_nest_start(listing->reply, listing->kind->entry) : nullptr;
	describe(listing->reply, listing->kind, entry);
	if (nest)
		mnl_attr_nest_end(listing->reply, nest);
	if (listing->reply->nlmsg_len + ENTRY_MAX_BYTES > sizeof(listing->buffer))
		send_message(listing);
}

static int take_wanted(const struct nlattr *attribute, void *context)
{
	struct listing *listing = context;

	if (mnl_attr_get_type(attribute) == listing->kind->number &&
	    !mnl_attr_validate(attribute, MNL_TYPE_U32))
		listing->wanted = mnl_attr_get_u32(attribute);
	return MNL_CB_OK;
}

int resources_list(const struct resource_request *request)
{
	const struct netlink_request *netlink = request->netlink;
	struct listing listing = { request, kind_asked_for(netlink->header), NONE };

	mnl_attr_parse(netlink->header, 0, take_wanted, &listing);
	visit_all(netlink->connection->server, request->node, list_entry, &listing);
	if (!listing.reply)
		return netlink->is_dump ? 0 : -ENOENT;
	send_message(&listing);
	return 0;
}
