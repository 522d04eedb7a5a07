#include "wire/cm.h"

#define BODY_BYTES (MAD_IB_SIZE - MAD_HEADER_SIZE)

/* clang-format off */
#define F(member, at, width) FIELD(struct cm_message, member, at, width)
#define IDS         F(sender_id, 0, 32), F(receiver_id, 32, 32)
#define DATA(bytes) F(data, 8 * (BODY_BYTES - (bytes)), 8 * (bytes))

LAYOUT(cm_req, struct cm_message, BODY_BYTES,
	F(sender_id,                 0, 32),
	F(vendor[0],                40,  8), F(vendor[1], 48, 8), F(vendor[2], 56, 8),
	F(service_id,               64, 64),
	F(guid,                    128, 64),
	F(qp,                      256, 24), F(responder_resources, 280, 8),
	F(initiator_depth,         312,  8),
	F(receiver_timeout,        344,  5), F(transport, 349, 2), F(has_flow_control, 351, 1),
	F(psn,                     352, 24), F(sender_timeout, 376, 5), F(retry_count, 381, 3),
	F(path.pkey,               384, 16), F(path.mtu.code, 400, 4), F(rnr_retry_count, 405, 3),
	F(max_retries,             408,  4), F(has_srq, 412, 1),
	F(path.slid,               416, 16), F(path.dlid, 432, 16),
	F(path.source.prefix,      448, 64), F(path.source.guid, 512, 64),
	F(path.destination.prefix, 576, 64), F(path.destination.guid, 640, 64),
	F(path.flow_label,         704, 20), F(path.rate.code, 730, 6),
	F(path.traffic_class,      736,  8), F(path.hop_limit, 744, 8),
	F(path.sl,                 752,  4), F(is_subnet_local, 756, 1),
	F(ack_timeout,             760,  5),
	DATA(92));

LAYOUT(cm_rep, struct cm_message, BODY_BYTES, IDS,
	F(qp,                   96, 24), F(vendor[0], 120, 8), F(vendor[1], 152, 8),
	F(psn,                 160, 24), F(vendor[2], 184, 8),
	F(responder_resources, 192,  8), F(initiator_depth, 200, 8),
	F(ack_delay,           208,  5), F(has_flow_control, 215, 1),
	F(rnr_retry_count,     216,  3), F(has_srq, 219, 1),
	F(guid,                224, 64),
	DATA(196));

LAYOUT(cm_mra, struct cm_message, BODY_BYTES, IDS,
	F(subject, 64, 2), F(sender_timeout, 72, 5), DATA(222));
LAYOUT(cm_rej, struct cm_message, BODY_BYTES, IDS,
	F(subject, 64, 2), F(guid_bytes, 72, 7), F(reason, 80, 16), F(guid, 96, 64), DATA(148));
LAYOUT(cm_ids_only, struct cm_message, BODY_BYTES, IDS, DATA(224));
LAYOUT(cm_dreq, struct cm_message, BODY_BYTES, IDS, F(qp, 64, 24), DATA(220));

LAYOUT(cm_sidr_req, struct cm_message, BODY_BYTES,
	F(sender_id, 0, 32), F(path.pkey, 32, 16), F(service_id, 64, 64), DATA(216));
LAYOUT(cm_sidr_rep, struct cm_message, BODY_BYTES,
	F(receiver_id, 0, 32), F(reason, 32, 8), F(qp, 64, 24), F(service_id, 96, 64),
	F(qkey, 160, 32), DATA(136));
#undef F

#define F(member, at, width) FIELD(struct cm_ip_header, member, at, width)
LAYOUT(cm_ip_header, struct cm_ip_header, 36,
	F(version,              0,  8), F(ip_version, 8, 4), F(source_port, 16, 16),
	F(source.prefix,       32, 64), F(source.guid,       96, 64),
	F(destination.prefix, 160, 64), F(destination.guid, 224, 64));

static const struct layout *const layouts[] = {
	[CM_REQ] = &cm_req,           [CM_REP] = &cm_rep,           [CM_RTU] = &cm_ids_only,
	[CM_MRA] = &cm_mra,           [CM_REJ] = &cm_rej,
	[CM_DREQ] = &cm_dreq,         [CM_DREP] = &cm_ids_only,
	[CM_SIDR_REQ] = &cm_sidr_req, [CM_SIDR_REP] = &cm_sidr_rep,
};
/* clang-format on */

unsigned cm_data_size(enum cm_attribute attribute)
{
	return layouts[attribute]->fields[layouts[attribute]->field_count - 1].width / 8;
}

void cm_encode(const struct cm_message *message, uint8_t mad[MAD_IB_SIZE])
{
	mad_init(mad, CLASS_CONNECTION, CM_CLASS_VERSION, METHOD_SEND, message->attribute,
	         message->vendor_options);
	mad_set_tid(mad, message->tid);
	layouts[message->attribute]->encode(message, mad + MAD_HEADER_SIZE);
}

bool cm_decode(const uint8_t mad[MAD_IB_SIZE], struct cm_message *message)
{
	uint16_t attribute = mad_attribute(mad);

	if (mad[MAD_CLASS] != CLASS_CONNECTION || mad[MAD_CLASS_VERSION] != CM_CLASS_VERSION ||
	    mad[MAD_METHOD] != METHOD_SEND || attribute < CM_REQ || attribute > CM_SIDR_REP)
		return false;
	*message = (struct cm_message){ attribute, mad_modifier(mad), mad_tid(mad) };
	layouts[attribute]->decode(mad + MAD_HEADER_SIZE, message);
	return true;
}
