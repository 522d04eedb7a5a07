/* A write to the rdma_cm device goes to the server in this form, with all that it points to. */
#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "base/util.h"

#define CM_OPTION_PATHS 6 /* librdmacm gives no more, and only the first that fits is used. */

struct cm_command {
	struct rdma_ucm_cmd_hdr header;
	/* Zeros follow what the program wrote. */
	union {
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_ip_mcast join_ip_mcast;
		struct rdma_ucm_join_mcast join_mcast;
		struct rdma_ucm_migrate_id migrate_id;
	};
	union {
		uint8_t byte;
		int flag;
		struct ib_path_rec_data paths[CM_OPTION_PATHS];
	} option;
};

union cm_response {
	uint32_t number; /* It is an id, or how many events have been read. */
	struct rdma_ucm_event_resp event;
	struct rdma_ucm_query_route_resp route;
	struct rdma_ucm_query_addr_resp addresses;
	struct {
		uint32_t count, reserved;
		struct ib_path_rec_data first;
	} paths;
	struct ib_uverbs_qp_attr qp;
};
