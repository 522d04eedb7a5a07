/* A route is a path record. The SA gives it, but on Ethernet it follows from the addresses. */
#include "host/cm/internal.h"
#include "model/tables.h"
#include "net/address.h"

#define ROCE_PACKET_LIFE 18

/* These are the bits of a query's components. */
enum {
	BY_SERVICE = BIT(0) | BIT(1),
	BY_GIDS = BIT(2) | BIT(3),
	BY_TRAFFIC_CLASS = BIT(10),
	BY_REVERSIBLE = BIT(11),
	BY_COUNT = BIT(12),
	BY_PKEY = BIT(13),
	BY_QOS_CLASS = BIT(14),
};

struct ib_uverbs_ah_attr path_address(const struct cm_id *id, const struct path_record *path)
{
	const struct link_layer *layer = port_layer(id->port);
	struct ib_uverbs_ah_attr address = {
		.sl = path->sl,
		.static_rate = path->rate.code,
		.port_num = id->port->number,
		.is_global = path->hop_limit || layer->needs_grh ||
		             gid_is_multicast(path->destination) ||
		             (layer->gid_has_lid && gid_holds_lid(path->destination)),
	};

	if (layer->has_manager) {
		address.dlid = path->dlid;
		address.src_path_bits =
			path->slid & bits_max(port_end(id_fabric(id), id->port)->lmc);
	}
	if (!address.is_global)
		return address;
	address.grh = (struct ib_uverbs_global_route){
		.flow_label = path->flow_label,
		.sgid_index = MAX(port_gid_index(id_fabric(id), id->port, path->source), 0),
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
	};
	gid_put(address.grh.dgid, path->destination);
	return address;
}

static void take_route(struct cm_id *id, const struct path_record *path)
{
	id->path = *path;
	id->has_route = true;
	id->stage = STAGE_ROUTE_RESOLVED;
	ID_TELL(id, CM_ROUTE_RESOLVED);
}

static int check_stage(const struct cm_id *id)
{
	if (id->stage != STAGE_ADDRESS_RESOLVED)
		return -EINVAL;
	return port_layer(id->port)->has_manager || id->has_interface ? 0 : -ENODEV;
}

int id_set_route(struct cm_id *id, const struct path_record *path)
{
	int failure = check_stage(id);

	if (!failure)
		take_route(id, path);
	return failure;
}

/* IPv6 and InfiniBand's addresses have a traffic class above a flow label. */
static uint32_t flow_info(const struct cm_id *id)
{
	return id->source.family == AF_INET ? 0 : ntohl(id->source.v6.sin6_flowinfo);
}

static void make_ethernet_route(struct cm_id *id)
{
	uint32_t of_ports = cm_address_port(&id->source) * 31U + cm_address_port(&id->destination);

	take_route(id,
	           &(struct path_record){
			   .source = id->path.source,
			   .destination = cm_address_gid(&id->destination),
			   .flow_label = (flow_info(id) & bits_max(20) ?: of_ports) & bits_max(20),
			   .hop_limit = ROCE_HOP_LIMIT,
			   .traffic_class = id->type_of_service,
			   .reversible = true,
			   .pkey = PKEY_DEFAULT,
			   .mtu = { SELECT_EXACTLY, id->port->neighbor_mtu },
			   .rate = { SELECT_EXACTLY },
			   .life = { SELECT_EXACTLY,
	                             id->ack_timeout > 0 ? id->ack_timeout - 1 : ROCE_PACKET_LIFE },
		   });
}

static void take_answer(struct sa_query *query, int failure, const uint8_t *record)
{
	struct cm_id *id = container_of(query, struct cm_id, query);
	struct path_record path = {};

	if (!failure) {
		ib_path_record.decode(record, &path);
		take_route(id, &path);
		return;
	}
	id_explain(id,
	           failure == -ETIMEDOUT ? "the subnet manager does not answer"
	                                 : "no path, says the subnet manager",
	           true);
	id->stage = STAGE_ADDRESS_RESOLVED;
	ID_TELL(id, CM_ROUTE_ERROR, .status = failure);
}

static int ask_for_route(struct cm_id *id, uint32_t timeout_ms)
{
	uint64_t service_id = id_service_id(id, &id->destination);
	bool is_v4 = id->source.family == AF_INET;
	struct path_record wanted = {
		.service_id = { service_id >> 32, (uint32_t)service_id },
		.source = id->path.source,
		.destination = id->path.destination,
		.pkey = id->path.pkey,
		.qos_class = is_v4 ? id->type_of_service : 0,
		.traffic_class = (uint8_t)(flow_info(id) >> 20),
		.reversible = true,
		.path_count = 1,
	};
	int failure;

	id->query.done = take_answer;
	failure = sa_ask(id, &id->query,
	                 (struct sa_request){ METHOD_GET, SA_ATTR_PATH,
	                                      BY_SERVICE | BY_GIDS | BY_REVERSIBLE | BY_COUNT |
	                                              BY_PKEY |
	                                              (is_v4 ? BY_QOS_CLASS : BY_TRAFFIC_CLASS),
	                                      &wanted, timeout_ms });
	if (failure)
		id_explain(id, "its port knows no subnet manager", true);
	else
		id->stage = STAGE_ROUTE_QUERY;
	return failure;
}

int id_resolve_route(struct cm_id *id, uint32_t timeout_ms)
{
	int failure = timeout_ms ? check_stage(id) : -EINVAL;

	if (failure)
		return failure;
	if (port_layer(id->port)->has_manager)
		return ask_for_route(id, timeout_ms);
	make_ethernet_route(id);
	return 0;
}
