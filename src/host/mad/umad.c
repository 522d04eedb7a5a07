#include "host/mad/umad.h"

#include <errno.h>

#include "host/mad/transport.h"
#include "model/vl.h"
#include "net/address.h"
#include "wire/rmpp.h"
#include "wire/smp.h"

/* A write takes well under a microsecond, unless the server is stopped in the middle of one. */
#define READ_ATTEMPTS 64

#define HOP_LIMIT_UNKNOWN 0xff

/* The kernel keeps DrSLID in 16 bits, even on Omni-Path. */
static bool has_extended_source(const struct port *port, uint8_t *smp)
{
	struct directed_route route;
	uint32_t dr_slid;

	if (layer_dialect(port_layer(port), smp) == DIALECT_IB)
		return false;
	route = smp_route(smp);
	dr_slid = route.returning ? route.to_lid : route.from_lid;
	return dr_slid != LID_PERMISSIVE && dr_slid > UINT16_MAX;
}

static int check_directed(const struct port *port, struct umad_write *write)
{
	uint8_t padded[MAD_IB_SIZE];
	uint8_t *smp = (uint8_t *)write->mad;
	enum directed_start start;

	if (write->length < MAD_IB_SIZE) {
		umad_stamp(write, padded);
		smp = padded;
	}
	if (has_extended_source(port, smp))
		return -EINVAL;
	start = directed_classify(smp, port->number);
	write->is_local = start == DIRECTED_LOCAL;
	return start == DIRECTED_INVALID ? -EINVAL : 0;
}

int umad_check(const struct fabric *fabric, const struct port *port,
               const struct umad_agent agents[UMAD_MAX_AGENTS], struct umad_write *write)
{
	const struct ib_user_mad_hdr *header = &write->header;

	if (write->length < RMPP_HEADER_END || header->id >= UMAD_MAX_AGENTS)
		return -EINVAL;
	write->agent = agents[header->id];
	if (!write->agent.tid_high)
		return -EIO;
	if (header->grh_present ? !port_gid(fabric, port, header->gid_index).guid
	                        : port_layer(port)->needs_grh)
		return -EINVAL;
	if (write->agent.qp == QP_GSI && sl_is_for_smps(fabric, port, header->sl % OPA_MAP_SIZE))
		return -EINVAL;

	write->is_local = false;
	write->dialect = layer_dialect(port_layer(port), write->mad);
	write->is_segmented = write->agent.kernel_rmpp && rmpp_is_active(write->mad);
	if (write->length < rmpp_data_offset(write->mad[MAD_CLASS]) ||
	    (write->agent.has_rmpp && !rmpp_data_offset(write->mad[MAD_CLASS])))
		return -EINVAL;
	if (write->is_segmented)
		return write->length > UMAD_MAX_MESSAGE ? -ENOMEM : 0;
	if (write->length > dialects[write->dialect].mad_size)
		return -EINVAL;
	return mad_is_directed(write->mad) ? check_directed(port, write) : 0;
}

uint32_t umad_stamp(const struct umad_write *write, uint8_t *mad)
{
	if (likely(write->length == MAD_IB_SIZE)) {
		memcpy(mad, write->mad, MAD_IB_SIZE);
	} else {
		memset(mad, 0, MAD_IB_SIZE);
		memcpy(mad, write->mad, write->length);
	}
	if (write->agent.kernel_rmpp && rmpp_data_offset(mad[MAD_CLASS]))
		memset(mad + MAD_HEADER_SIZE, 0, RMPP_HEADER_END - MAD_HEADER_SIZE);
	if (!mad_is_response(mad))
		mad_set_tid(mad,
		            (uint64_t)write->agent.tid_high << 32 | (uint32_t)mad_tid(write->mad));
	return dialects[write->dialect].is_trimmed ? write->length : MAD_IB_SIZE;
}

void umad_address(const struct fabric *fabric, const struct port *port, unsigned qp,
                  const struct ib_user_mad_hdr *header, struct packet *packet)
{
	packet->slid = port_source_lid(port_end(fabric, port), header->path_bits);
	packet->qkey = qp == QP_SMI ? 0 : QKEY_GSI;
	packet->extra_bytes = 0;
	packet->source_qp = qp;
	packet->destination_qp = be32toh(header->qpn) & bits_max(24);
	packet->sl = header->sl & (port_layer(port)->sl_count - 1);
	packet->pkey = PKEY_DEFAULT;
	if (qp != QP_SMI || port_layer(port)->smps_have_pkeys)
		packet->pkey = header->pkey_index < port_node(fabric, port)->specs.sizes.pkeys
		                       ? pkey_table(fabric, port)[header->pkey_index]
		                       : 0;
	packet->has_grh = header->grh_present;
	if (packet->has_grh)
		packet->grh = (struct grh){
			.source = port_gid(fabric, port, header->gid_index),
			.destination = gid_get(header->gid),
			.flow_label = be32toh(header->flow_label) & bits_max(20),
			.traffic_class = header->traffic_class,
			.hop_limit = header->hop_limit,
		};
	packet_address(port, be16toh(header->lid), packet);
}

void umad_describe(const struct walk *walk, struct packet *packet, struct ib_user_mad_hdr *header)
{
	unsigned lmc = port_end(walk->fabric, walk->port)->lmc;
	/* hfi1 takes the permissive LID's low bits like any other's. */
	bool has_bits = packet->dlid != LID_PERMISSIVE || packet->layer == LINK_OMNI_PATH;

	if (unlikely(port_layer(walk->port)->gid_has_lid))
		packet_restore_grh(walk->fabric, walk->port, packet);
	*header = (struct ib_user_mad_hdr){
		.length = packet->length,
		.qpn = htobe32(packet->source_qp),
		.lid = htobe16(packet_visible_slid(packet)),
		.sl = walk->sl,
		.path_bits = has_bits ? packet->dlid & (BIT(lmc) - 1) : 0,
		.pkey_index = walk->pkey_index,
		.grh_present = packet->has_grh,
	};
	if (!packet->has_grh)
		return;
	header->gid_index = walk->gid_index;
	header->hop_limit = HOP_LIMIT_UNKNOWN;
	header->traffic_class = packet->grh.traffic_class;
	header->flow_label = htobe32(packet->grh.flow_label);
	gid_put(header->gid, packet->grh.source);
}

uint32_t umad_answer(const struct fabric *fabric, const struct port *port,
                     const struct umad_write *write, struct walk *walk, uint8_t *answer)
{
	struct ib_user_mad_hdr *header = (struct ib_user_mad_hdr *)answer;
	struct packet packet;

	/* Without a timeout no response is expected, and the kernel would drop it. */
	if (write->mad[MAD_METHOD] != METHOD_GET || write->is_segmented ||
	    fabric->image->is_captured || !(write->header.timeout_ms || write->is_local))
		return 0;

	for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++, cpu_relax()) {
		uint32_t begun = fabric_read_begin(fabric);
		enum carry_result result;

		if (begun & 1)
			continue;
		packet.payload = answer + sizeof(*header);
		packet.length = umad_stamp(write, packet.payload);
		umad_address(fabric, port, write->agent.qp, &write->header, &packet);
		walk_start(walk, fabric, port);
		result = mad_carry(walk, &packet, write->is_local);
		if (result != CARRY_ARRIVED || walk->met_loss || walk->port != port ||
		    !mad_is_response(packet.payload))
			return 0;
		umad_describe(walk, &packet, header);
		header->id = write->header.id;
		if (fabric_read_valid(fabric, begun)) {
			mad_commit(walk);
			return packet.length;
		}
	}
	return 0;
}
