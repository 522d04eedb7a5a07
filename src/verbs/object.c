/* A context is opened and closed here, and gives handles to the objects that it holds. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "ipc/message.h"
#include "verbs/command.h"
#include "verbs/peer.h"

/* Handle 0 stays unused: the provider takes an address handle of that number for none. */
static bool add_handles(struct context *context)
{
	uint32_t count = MAX(2 * context->handle_count, 64);
	struct handle *handles = count > LIMIT_OBJECTS
	                                 ? nullptr
	                                 : realloc(context->handles, count * sizeof(*handles));

	if (!handles)
		return false;
	for (uint32_t i = context->handle_count; i < count; i++)
		handles[i] = (struct handle){ .next_free = (i + 1) % count };
	context->first_free = context->handle_count ?: 1;
	context->handles = handles;
	context->handle_count = count;
	return true;
}

static void count_object(struct context *context, enum object_kind kind, int change)
{
	if (kind == OBJECT_AH)
		return;
	context->census.objects[kind] += change;
	(void)!pwrite(fd_ref_get(&context->file), &context->census, sizeof(context->census), 0);
}

void *object_new(struct context *context, enum object_kind kind, size_t size, struct object *pd)
{
	struct object *object =
		context->first_free || add_handles(context) ? calloc(1, size) : nullptr;

	if (!object)
		return nullptr;
	*object = (struct object){ .kind = kind, .handle = context->first_free, .pd = pd };
	context->handles[object->handle].object = object;
	context->first_free = context->handles[object->handle].next_free;
	if (pd)
		pd->users++;
	count_object(context, kind, 1);
	return object;
}

int object_destroy(struct context *context, struct object *object)
{
	struct handle *handle;

	if (!object || object->users)
		return object ? -EBUSY : -EINVAL;
	if (object->release)
		object->release(context, object);
	if (object->pd)
		object->pd->users--;
	handle = &context->handles[object->handle];
	*handle = (struct handle){ nullptr, context->first_free, handle->generation + 1 };
	context->first_free = object->handle;
	count_object(context, object->kind, -1);
	free(object);
	return 0;
}

struct context *context_open(const struct fabric *fabric, const struct node *node, int server,
                             unsigned slot, int events, int file)
{
	struct context *context = malloc(sizeof(*context));

	if (context)
		*context = (struct context){
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.fabric = fabric,
			.node = node,
			.slot = slot,
			.server = fd_ref_of(server),
			.file = fd_ref_of(file),
			.file_size = getpagesize(), /* The census comes before the queues. */
			.random = { random_mix(node->guid) + slot },
			.events = { .reader = fd_ref_of(events),
			            .record_size = sizeof(struct ib_uverbs_async_event_desc) },
			.deadline_ns = TIMER_NEVER,
		};
	return context;
}

void context_close(struct context *context)
{
	struct event_channel *channel, *next;

	engine_stop(context);
	for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++)
		for (uint32_t handle = 0; handle < context->handle_count; handle++)
			object_destroy(context, object_find(context, kind, handle));
	LL_FOREACH_SAFE(context->channels, channel, next) {
		channel_close(channel);
		free(channel);
	}
	channel_close(&context->events);
	if (!context->is_started)
		fd_ref_close(&context->events.reader);
	peers_close(context);
	fd_ref_close(&context->server);
	free(context->qp_by_index);
	free(context->handles);
	free(context);
}

void context_abandon(struct context *context)
{
	fd_ref_close(&context->server);
}

int verbs_get_context(struct context *context, const struct ib_uverbs_get_context *,
                      struct ib_uverbs_get_context_resp *response)
{
	message_post(fd_ref_get(&context->server),
	             &(struct message){ CALL_CENSUS, .fds = { fd_ref_get(&context->file) },
	                                .fd_count = 1 });
	context->is_started = true;
	response->async_fd = context->events.reader.number;
	response->num_comp_vectors = completion_vectors();
	return 0;
}
