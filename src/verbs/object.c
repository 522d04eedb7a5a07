/* A context is opened and closed here, and gives handles to the objects that it holds. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "base/direct.h"
#include "ipc/message.h"
#include "verbs/command.h"
#include "verbs/peer.h"

void *context_map(struct context *context, size_t bytes, uint64_t *offset)
{
	int file = fd_ref_get(&context->file);
	void *memory = ftruncate(file, (off_t)(context->file_size + bytes))
	                       ? MAP_FAILED
	                       : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file,
	                              (off_t)context->file_size);

	if (memory == MAP_FAILED)
		return nullptr;
	*offset = context->file_size;
	context->file_size += ROUND_UP(bytes, getpagesize());
	return memory;
}

static void unmap_resources(const struct context *context)
{
	if (context->resources)
		DIRECT(munmap, context->resources, context->handle_count * sizeof(struct resource));
}

/* The old table stays in the file, since the server may be reading it. */
static bool move_resources(struct context *context, uint32_t count)
{
	struct census census = { .count = count };
	struct resource *resources =
		context_map(context, count * sizeof(*resources), &census.offset);

	if (!resources)
		return false;
	if (context->resources)
		memcpy(resources, context->resources, context->handle_count * sizeof(*resources));
	unmap_resources(context);
	context->resources = resources;
	(void)!pwrite(fd_ref_get(&context->file), &census, sizeof(census), 0);
	return true;
}

/* Handle 0 stays unused: the provider takes an address handle of that number for none. */
static bool add_handles(struct context *context)
{
	uint32_t count = MAX(2 * context->handle_count, 64);
	struct handle *handles = count > LIMIT_OBJECTS
	                                 ? nullptr
	                                 : realloc(context->handles, count * sizeof(*handles));

	context->handles = handles ?: context->handles;
	if (!handles || !move_resources(context, count))
		return false;
	for (uint32_t i = context->handle_count; i < count; i++)
		handles[i] = (struct handle){ .next_free = (i + 1) % count };
	context->first_free = context->handle_count ?: 1;
	context->handle_count = count;
	return true;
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
	*object_resource(context, object) = (struct resource){ .handle = object->handle,
		                                               .pd = pd ? pd->handle : 0,
		                                               .kind = kind };
	if (pd)
		object_use(context, pd, 1);
	return object;
}

int object_destroy(struct context *context, struct object *object)
{
	struct handle *handle;

	if (!object || object_is_used(context, object))
		return object ? -EBUSY : -EINVAL;
	if (object->release)
		object->release(context, object);
	if (object->pd)
		object_use(context, object->pd, -1);
	handle = &context->handles[object->handle];
	*handle = (struct handle){ nullptr, context->first_free, handle->generation + 1 };
	context->first_free = object->handle;
	object_resource(context, object)->handle = 0;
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
			.review_ns = TIMER_NEVER,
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
	unmap_resources(context);
	free(context->pinned);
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
