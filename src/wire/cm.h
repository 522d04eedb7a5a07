/* Connection managers set up connections, and find datagram services, with these messages. */
#pragma once

#include "wire/sa.h"

#define CM_CLASS_VERSION 2
#define CM_DATA_MAX      224

enum cm_attribute {
	CM_REQ = 0x10,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
};

/* An MRA or a REJ says which message it answers. */
enum cm_subject {
	SUBJECT_REQ,
	SUBJECT_REP,
	SUBJECT_OTHER,
};

enum cm_reason {
	REJECT_TIMEOUT = 4,
	REJECT_NO_SERVICE = 8,
	REJECT_STALE = 10,
	REJECT_BAD_GID = 12,
	REJECT_BY_PROGRAM = 28,
	REJECT_VENDOR_OPTION = 35,
};

enum sidr_status {
	SIDR_SUCCESS,
	SIDR_NO_SERVICE,
	SIDR_REJECTED,
};

/* Each attribute has some of these members. They describe the sender, unless they say otherwise. */
struct cm_message {
	uint16_t attribute; /* The first three lie in the MAD's header. */
	uint32_t vendor_options;
	uint64_t tid;

	uint32_t sender_id, receiver_id;
	uint64_t service_id, guid;
	uint32_t qp, qkey, psn; /* A DREQ has the receiver's queue pair. */
	struct path_record path;
	uint16_t reason; /* It is also the status of a SIDR_REP. */
	uint8_t vendor[3];
	uint8_t transport, responder_resources, initiator_depth, retry_count, rnr_retry_count;
	uint8_t has_flow_control, has_srq, is_subnet_local, max_retries, subject, guid_bytes;
	/* These times are 4.096 us times two to their power. */
	uint8_t sender_timeout, receiver_timeout, ack_timeout, ack_delay;
	uint8_t data[CM_DATA_MAX];
};

/* A request between IP addresses starts its private data with this. */
struct cm_ip_header {
	uint8_t version, ip_version;
	uint16_t source_port;
	struct gid source, destination; /* An IPv4 address has zeros in front. */
};

extern const struct layout cm_ip_header;

/* It returns how much private data an attribute has. */
unsigned cm_data_size(enum cm_attribute attribute);
void cm_encode(const struct cm_message *message, uint8_t mad[MAD_IB_SIZE]);
/* It returns false for any other kind of MAD. */
bool cm_decode(const uint8_t mad[MAD_IB_SIZE], struct cm_message *message);
