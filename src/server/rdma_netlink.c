/* libibverbs finds devices, and `rdma` reads them, through this emulation of RDMA netlink. */
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <sys/sysmacros.h>

#include "host/net/interface.h"
#include "host/sysfs/sysfs.h"
#include "model/counters/counter.h"
#include "model/hardware.h"
#include "model/link.h"
#include "server/rdma_resources.h"
#include "verbs/context.h"

/* The kernel's headers lack these before 5.16. */
#define ATTRIBUTE_COPY_ON_FORK  93
#define ATTRIBUTE_COUNTER_INDEX 94
#define COMMAND_COUNTER_STATUS  24

#define PUT(bits, attribute, value) mnl_attr_put_u##bits(reply, RDMA_NLDEV_ATTR_##attribute, value)
#define PUT_TEXT(attribute, text)   mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_##attribute, text)

/* Each reply is about one subject. */
struct subject {
	const struct server *server;
	const struct fabric *fabric;
	const struct node *node;
	unsigned index; /* It numbers the adapter on its host. */
	const struct port *port;
};

static void describe_device(struct nlmsghdr *reply, const struct subject *subject)
{
	const struct node *node = subject->node;
	struct version firmware = node_firmware_text(subject->fabric, node);

	PUT(32, PORT_INDEX, node->port_count);
	PUT(64, CAP_FLAGS, DEVICE_CAPABILITIES);
	if (*firmware.text)
		PUT_TEXT(FW_VERSION, firmware.text);
	PUT(64, NODE_GUID, node->guid);
	PUT(64, SYS_IMAGE_GUID, node->system_guid);
	PUT(8, DEV_NODE_TYPE, node->type);
	PUT(8, DEV_DIM, false);
	PUT_TEXT(DEV_PROTOCOL, node_layer(node)->protocol);
}

static void describe_port(struct nlmsghdr *reply, const struct subject *subject)
{
	const struct end_port *end = port_end(subject->fabric, subject->port);
	struct interface interface = interface_of_port(subject->fabric, subject->port);

	PUT(32, PORT_INDEX, subject->port->number);
	if (node_layer(subject->node)->has_manager) {
		PUT(64, CAP_FLAGS, end->capabilities);
		PUT(64, SUBNET_PREFIX, end->gid_prefix);
		PUT(32, LID, end->lid);
		PUT(32, SM_LID, end->sm_lid);
		PUT(8, LMC, end->lmc);
	}
	PUT(8, PORT_STATE, subject->port->state);
	PUT(8, PORT_PHYS_STATE, port_visible_phys_state(subject->fabric, subject->port));
	PUT(32, NDEV_INDEX, interface.index);
	PUT_TEXT(NDEV_NAME, interface.name);
}

/* Whatever the adapter, its provider is rxe. */
static void describe_verbs_node(struct nlmsghdr *reply, const struct subject *subject)
{
	unsigned minor = UVERBS_FIRST_MINOR + subject->index;
	char name[16];

	snprintf(name, sizeof(name), "uverbs%u", subject->index);
	PUT(64, CHARDEV, makedev(UMAD_DEVICE_MAJOR, minor));
	PUT(64, CHARDEV_ABI, VERBS_DRIVER_VERSION);
	PUT_TEXT(CHARDEV_NAME, name);
	PUT(32, UVERBS_DRIVER_ID, RDMA_DRIVER_RXE);
}

/* It lists the counters with their values, or without `values` with their indexes. */
static void list_counters(struct nlmsghdr *reply, const struct subject *subject,
                          const uint64_t *values)
{
	const struct counter_files *files = node_profile(subject->node)->hw_counters;
	struct nlattr *table;

	PUT(32, PORT_INDEX, subject->port->number);
	table = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (unsigned row = 0; row < files->count; row++) {
		struct nlattr *entry =
			mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		PUT_TEXT(STAT_HWCOUNTER_ENTRY_NAME, files->rows[row].name);
		if (values)
			PUT(64, STAT_HWCOUNTER_ENTRY_VALUE, counter_file_value(files, row, values));
		else
			mnl_attr_put_u32(reply, ATTRIBUTE_COUNTER_INDEX, row);
		mnl_attr_nest_end(reply, entry);
	}
	mnl_attr_nest_end(reply, table);
}

static void describe_counters(struct nlmsghdr *reply, const struct subject *subject)
{
	uint64_t values[CTR_COUNT];

	port_read_counters(subject->fabric, subject->port, nullptr, values);
	list_counters(reply, subject, values);
}

/* No counter here is optional. */
static void describe_counter_status(struct nlmsghdr *reply, const struct subject *subject)
{
	list_counters(reply, subject, nullptr);
}

/* No queue pair is ever bound to counters of its own. */
static void describe_counter_mode(struct nlmsghdr *reply, const struct subject *subject)
{
	PUT(32, PORT_INDEX, subject->port->number);
	PUT(32, STAT_MODE, RDMA_COUNTER_MODE_NONE);
}

static void describe_resources(struct nlmsghdr *reply, const struct subject *subject)
{
	resources_count(reply, subject->server, subject->node);
}

/* Nothing is pinned, so a fork can do no harm. */
static void describe_system(struct nlmsghdr *reply, const struct subject *)
{
	mnl_attr_put_u8(reply, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, true);
	mnl_attr_put_u8(reply, ATTRIBUTE_COPY_ON_FORK, true);
}

static const struct handler {
	unsigned command;
	enum {
		OF_SYSTEM,
		OF_DEVICE,
		OF_PORT,
		OF_PORT_WITH_COUNTERS,
	} scope;
	void (*describe)(struct nlmsghdr *reply, const struct subject *subject);
	bool is_about_objects; /* It asks for the counters of queue pairs or regions. */
} handlers[] = {
	{ RDMA_NLDEV_CMD_SYS_GET, OF_SYSTEM, describe_system },
	{ RDMA_NLDEV_CMD_GET, OF_DEVICE, describe_device },
	{ RDMA_NLDEV_CMD_GET_CHARDEV, OF_DEVICE, describe_verbs_node },
	{ RDMA_NLDEV_CMD_PORT_GET, OF_PORT, describe_port },
	{ RDMA_NLDEV_CMD_RES_GET, OF_DEVICE, describe_resources },
	{ RDMA_NLDEV_CMD_STAT_GET, OF_PORT_WITH_COUNTERS, describe_counters },
	{ RDMA_NLDEV_CMD_STAT_GET, OF_PORT, describe_counter_mode, true },
	{ COMMAND_COUNTER_STATUS, OF_PORT_WITH_COUNTERS, describe_counter_status },
};

struct request {
	const struct netlink_request *netlink;
	const struct handler *handler;
	uint32_t device, port_number; /* NONE stands for any. */
	bool is_about_objects, is_foreign;
};

static int take_attribute(const struct nlattr *attribute, void *context)
{
	struct request *request = context;
	unsigned type = mnl_attr_get_type(attribute);
	bool is_number = !mnl_attr_validate(attribute, MNL_TYPE_U32);

	if (type == RDMA_NLDEV_ATTR_DEV_INDEX && is_number)
		request->device = mnl_attr_get_u32(attribute);
	if (type == RDMA_NLDEV_ATTR_PORT_INDEX && is_number)
		request->port_number = mnl_attr_get_u32(attribute);
	request->is_about_objects |= type == RDMA_NLDEV_ATTR_STAT_RES;
	if (type == RDMA_NLDEV_ATTR_CHARDEV_TYPE &&
	    (mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) ||
	     strcmp(mnl_attr_get_str(attribute), "uverbs") != 0))
		request->is_foreign = true;
	return MNL_CB_OK;
}

static void reply_about(const struct request *request, const struct subject *subject)
{
	struct netlink_buffer buffer;
	struct nlmsghdr *reply = netlink_reply_start(&buffer, request->netlink,
	                                             request->netlink->header->nlmsg_type);

	if (subject) {
		PUT(32, DEV_INDEX, subject->index);
		PUT_TEXT(DEV_NAME, subject->node->device_name);
	}
	request->handler->describe(reply, subject);
	netlink_reply_send(request->netlink, reply);
}

/* It returns 0 or -errno. */
static int reply_about_each(const struct request *request)
{
	const struct connection *connection = request->netlink->connection;
	struct subject subject = { connection->server, connection->server->fabric };
	bool is_dump = request->netlink->is_dump;
	int result = is_dump ? 0 : -EINVAL;

	if (request->handler->scope == OF_SYSTEM) {
		reply_about(request, nullptr);
		return 0;
	}
	/* Such a dump lists the objects that have counters, and there are none. */
	if (request->is_about_objects && is_dump)
		return 0;
	for_each_adapter_of(node, subject.fabric, connection->host) {
		bool is_meant =
			request->device == subject.index || (is_dump && request->device == NONE);

		subject.node = node;
		for_each_port_of(port, subject.fabric, node) {
			subject.port = port;
			if (!is_meant || node->faults.is_off || node_is_switch(node) ||
			    (request->handler->scope == OF_PORT_WITH_COUNTERS &&
			     !node_profile(node)->hw_counters) ||
			    (request->handler->scope == OF_DEVICE
			             ? port->number > 1
			             : !is_dump && port->number != request->port_number))
				continue;
			reply_about(request, &subject);
			result = 0;
		}
		subject.index++;
	}
	return result;
}

static int list_resources(const struct request *request)
{
	const struct connection *connection = request->netlink->connection;
	struct resource_request wanted = { request->netlink, .port_number = request->port_number };

	for_each_adapter_of(node, connection->server->fabric, connection->host) {
		wanted.node = node;
		if (wanted.device == request->device && !node->faults.is_off &&
		    !node_is_switch(node))
			return resources_list(&wanted);
		wanted.device++;
	}
	return -EINVAL;
}

int rdma_netlink_serve(const struct netlink_request *netlink)
{
	struct request request = { netlink, .device = NONE, .port_number = NONE };

	mnl_attr_parse(netlink->header, 0, take_attribute, &request);
	if (resources_are_asked_for(netlink->header))
		return list_resources(&request);
	for (unsigned i = 0; i < ARRAY_SIZE(handlers); i++)
		if (netlink->header->nlmsg_type ==
		            RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, handlers[i].command) &&
		    request.is_about_objects == handlers[i].is_about_objects)
			request.handler = &handlers[i];
	return request.handler && !request.is_foreign ? reply_about_each(&request) : -EOPNOTSUPP;
}
