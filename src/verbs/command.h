/*
 * Each uverbs command has a handler, which gets the request and a zeroed response and returns 0 or
 * -errno. In both structs, the provider's part follows the common one.
 */
#pragma once

#include "verbs/context.h"

#define DRIVER_DATA(type, common) ((type *)((common) + 1))

/* A row has the command, the stem of its structs and function, and the provider's extra bytes. */
/* clang-format off */
#define COMMANDS(ASKS, TELLS) \
	ASKS(GET_CONTEXT,         get_context,         0) \
	ASKS(QUERY_DEVICE,        query_device,        0) \
	ASKS(QUERY_PORT,          query_port,          0) \
	ASKS(ALLOC_PD,            alloc_pd,            0) \
	TELLS(DEALLOC_PD,         dealloc_pd,          0) \
	ASKS(CREATE_AH,           create_ah,           sizeof(struct ah_driver_response)) \
	TELLS(DESTROY_AH,         destroy_ah,          0) \
	ASKS(REG_MR,              reg_mr,              0) \
	TELLS(DEREG_MR,           dereg_mr,            0) \
	ASKS(ALLOC_MW,            alloc_mw,            0) \
	TELLS(DEALLOC_MW,         dealloc_mw,          0) \
	ASKS(CREATE_COMP_CHANNEL, create_comp_channel, 0) \
	ASKS(CREATE_CQ,           create_cq,           sizeof(struct rxe_create_cq_resp)) \
	ASKS(RESIZE_CQ,           resize_cq,           sizeof(struct rxe_resize_cq_resp)) \
	ASKS(DESTROY_CQ,          destroy_cq,          0) \
	TELLS(REQ_NOTIFY_CQ,      req_notify_cq,       0) \
	ASKS(CREATE_QP,           create_qp,           sizeof(struct rxe_create_qp_resp)) \
	ASKS(QUERY_QP,            query_qp,            0) \
	TELLS(MODIFY_QP,          modify_qp,           0) \
	ASKS(DESTROY_QP,          destroy_qp,          0) \
	ASKS(POST_SEND,           post_send,           0) \
	TELLS(ATTACH_MCAST,       attach_mcast,        0) \
	TELLS(DETACH_MCAST,       detach_mcast,        0) \
	ASKS(CREATE_SRQ,          create_srq,          sizeof(struct rxe_create_srq_resp)) \
	TELLS(MODIFY_SRQ,         modify_srq,          sizeof(struct rxe_modify_srq_cmd)) \
	ASKS(QUERY_SRQ,           query_srq,           0) \
	ASKS(DESTROY_SRQ,         destroy_srq,         0)

#define ASKS(id, stem, more) \
	int verbs_##stem(struct context *context, const struct ib_uverbs_##stem *request, \
			 struct ib_uverbs_##stem##_resp *response);
#define TELLS(id, stem, more) \
	int verbs_##stem(struct context *context, const struct ib_uverbs_##stem *request);
COMMANDS(ASKS, TELLS)
#undef ASKS
#undef TELLS
/* clang-format on */

/* It fills in what follows the answer to QUERY_DEVICE. */
void device_describe_further(struct ib_uverbs_ex_query_device_resp *response);
