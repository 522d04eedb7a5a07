/* A write to the device is decoded here and passed to its command's handler. */
#include "verbs/command.h"

#include <errno.h>

#define COMMAND_MAX_BYTES 256

struct handler {
	int (*run)(struct context *context, const void *request, void *response);
	uint16_t request_size, response_size;
};

/* clang-format off */
#define ASKS(id, stem, more) \
	static int run_##stem(struct context *context, const void *request, void *response) \
	{ \
		return verbs_##stem(context, request, response); \
	}
#define TELLS(id, stem, more) \
	static int run_##stem(struct context *context, const void *request, void *) \
	{ \
		return verbs_##stem(context, request); \
	}
COMMANDS(ASKS, TELLS)
#undef ASKS
#undef TELLS

#define ASKS(id, stem, more) [IB_USER_VERBS_CMD_##id] = \
	{ run_##stem, sizeof(struct ib_uverbs_##stem), sizeof(struct ib_uverbs_##stem##_resp) + (more) },
#define TELLS(id, stem, more) [IB_USER_VERBS_CMD_##id] = \
	{ run_##stem, sizeof(struct ib_uverbs_##stem) + (more) },
static const struct handler handlers[] = { COMMANDS(ASKS, TELLS) };
/* clang-format on */

/* A program needs these commands to wind down, so they work on a device that is gone. */
static bool is_release(uint32_t command)
{
	return command == IB_USER_VERBS_CMD_DEALLOC_PD || command == IB_USER_VERBS_CMD_DEREG_MR ||
	       command == IB_USER_VERBS_CMD_DEALLOC_MW || command == IB_USER_VERBS_CMD_DESTROY_AH ||
	       command == IB_USER_VERBS_CMD_DESTROY_CQ || command == IB_USER_VERBS_CMD_DESTROY_QP ||
	       command == IB_USER_VERBS_CMD_DESTROY_SRQ ||
	       command == IB_USER_VERBS_CMD_DETACH_MCAST;
}

static int run(struct context *context, uint32_t command, const void *request, void *response)
{
	int result;

	if (!fabric_is_served(context->fabric) && !is_release(command))
		return -EIO;
	pthread_mutex_lock(&context->lock);
	/* A command may give a queue pair another address. */
	if (command != IB_USER_VERBS_CMD_POST_SEND)
		context->walked.qp = nullptr;
	result = context->is_started == (command == IB_USER_VERBS_CMD_GET_CONTEXT)
	                 ? -EINVAL
	                 : handlers[command].run(context, request, response);
	pthread_mutex_unlock(&context->lock);
	return result;
}

/* An extended command counts in words of 8 bytes, with the provider's part apart from the rest. */
struct extended_command {
	struct ib_uverbs_cmd_hdr plain;
	struct ib_uverbs_ex_cmd_hdr extended;
	struct ib_uverbs_ex_create_qp qp;
};

/* Without it libibverbs omits even what it knows itself. */
static int query_device_further(struct context *context, const struct extended_command *command)
{
	struct ib_uverbs_ex_query_device_resp response = {
		.response_length =
			MIN(command->plain.out_words * sizeof(uint64_t), sizeof(response)),
	};
	int failure;

	if (response.response_length <= sizeof(response.base))
		return -ENOSPC;
	failure = run(context, IB_USER_VERBS_CMD_QUERY_DEVICE, nullptr, &response.base);
	device_describe_further(&response);
	if (!failure)
		memcpy(pointer_from(command->extended.response), &response,
		       response.response_length);
	return failure;
}

/* libibverbs sends it whenever a program mentions flags of creation, though there be none. */
static int create_qp_further(struct context *context, const struct extended_command *command)
{
	size_t common_size = command->plain.out_words * sizeof(uint64_t);
	uint8_t *response = pointer_from(command->extended.response);
	struct ib_uverbs_ex_create_qp_resp common = { .response_length = sizeof(common) };
	struct ib_uverbs_create_qp request = {};
	struct {
		uint64_t common[sizeof(common.base) / sizeof(uint64_t)];
		struct rxe_create_qp_resp provider;
	} made;
	int failure;

	if (common_size < sizeof(common) ||
	    command->extended.provider_out_words * sizeof(uint64_t) < sizeof(made.provider))
		return -ENOSPC;
	if (command->qp.comp_mask || command->qp.create_flags)
		return -EOPNOTSUPP;
	memcpy((uint8_t *)&request + sizeof(request.response), &command->qp,
	       sizeof(request) - sizeof(request.response));
	failure = run(context, IB_USER_VERBS_CMD_CREATE_QP, &request, &made);
	if (failure)
		return failure;
	memcpy(&common.base, made.common, sizeof(common.base));
	memcpy(response, &common, sizeof(common));
	memcpy(response + common_size, &made.provider, sizeof(made.provider));
	return 0;
}

static int run_extended(struct context *context, const void *bytes, size_t size)
{
	struct extended_command command = {};
	uint32_t number;

	memcpy(&command, bytes, MIN(size, sizeof(command)));
	number = command.plain.command & ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	if (number != IB_USER_VERBS_EX_CMD_QUERY_DEVICE && number != IB_USER_VERBS_EX_CMD_CREATE_QP)
		return -EOPNOTSUPP;
	if (size < offsetof(struct extended_command, qp))
		return -EINVAL;
	if (!command.extended.response)
		return -ENOSPC;
	return number == IB_USER_VERBS_EX_CMD_CREATE_QP ? create_qp_further(context, &command)
	                                                : query_device_further(context, &command);
}

ssize_t context_command(struct context *context, const void *bytes, size_t size)
{
	uint64_t request[COMMAND_MAX_BYTES / 8], response[COMMAND_MAX_BYTES / 8];
	const struct handler *handler;
	struct ib_uverbs_cmd_hdr header;
	int failure;

	if (size < sizeof(header))
		return -EINVAL;
	memcpy(&header, bytes, sizeof(header));
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return run_extended(context, bytes, size) ?: (ssize_t)size;
	if (header.command >= ARRAY_SIZE(handlers) || !handlers[header.command].run)
		return -EOPNOTSUPP;
	handler = &handlers[header.command];
	if (header.in_words * 4U != size)
		return -EINVAL;
	if (size < sizeof(header) + handler->request_size ||
	    header.out_words * 4U < handler->response_size)
		return -ENOSPC;
	/* A request that has a response starts with its address. */
	request[0] = 0;
	memcpy(request, (const uint8_t *)bytes + sizeof(header), handler->request_size);
	if (handler->response_size && !request[0])
		return -EFAULT;
	memset(response, 0, handler->response_size);
	failure = run(context, header.command, request, response);
	if (!failure && handler->response_size)
		memcpy(pointer_from(request[0]), response, handler->response_size);
	return failure ?: (ssize_t)size;
}
