/* Completions and asynchronous events are announced to the program through channels. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "verbs/command.h"

#define RETRY_NS NS_PER_MS

static void hold(struct event_channel *channel, size_t at, const void *record)
{
	uint8_t *waiting = realloc(channel->waiting, channel->waiting_bytes + channel->record_size);

	if (!waiting)
		return;
	memmove(waiting + at + channel->record_size, waiting + at, channel->waiting_bytes - at);
	memcpy(waiting + at, record, channel->record_size);
	channel->waiting = waiting;
	channel->waiting_bytes += channel->record_size;
}

static bool flush(struct event_channel *channel)
{
	size_t sent = 0;

	while (sent < channel->waiting_bytes &&
	       (send(fd_ref_get(&channel->writer), channel->waiting + sent, channel->record_size,
	             MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
	        errno != EAGAIN))
		sent += channel->record_size;
	channel->waiting_bytes -= sent;
	if (sent)
		memmove(channel->waiting, channel->waiting + sent, channel->waiting_bytes);
	return channel->waiting_bytes;
}

void channels_flush(struct context *context)
{
	bool any = flush(&context->events);
	struct event_channel *channel;

	LL_FOREACH(context->channels, channel)
		any |= flush(channel);
	if (any)
		engine_wake_at(context, monotonic_ns() + RETRY_NS);
}

void channel_post(struct context *context, struct event_channel *channel, const void *record)
{
	hold(channel, channel->waiting_bytes, record);
	if (flush(channel))
		channels_flush(context);
}

uint32_t channel_withdraw(struct event_channel *channel, uint64_t user_handle)
{
	struct ib_uverbs_async_event_desc record;
	size_t size = channel->record_size, kept = 0, withdrawn = 0;

	for (size_t at = 0; recv(fd_ref_get(&channel->reader), &record, size, MSG_DONTWAIT) > 0;
	     at += size)
		hold(channel, MIN(at, channel->waiting_bytes), &record);
	for (size_t at = 0; at < channel->waiting_bytes; at += size) {
		if (!memcmp(channel->waiting + at, &user_handle, sizeof(user_handle))) {
			withdrawn++;
			continue;
		}
		memmove(channel->waiting + kept, channel->waiting + at, size);
		kept += size;
	}
	channel->waiting_bytes = kept;
	flush(channel);
	return withdrawn;
}

void channel_close(struct event_channel *channel)
{
	fd_ref_close(&channel->writer);
	free(channel->waiting);
}

void event_post(struct context *context, struct object *object, enum ibv_event_type type)
{
	if (object)
		object->events++;
	channel_post(
		context, &context->events,
		&(struct ib_uverbs_async_event_desc){ object ? object->user_handle : 0, type });
}

uint32_t events_withdraw(struct context *context, struct object *object)
{
	if (!object->events)
		return 0;
	return object->events - channel_withdraw(&context->events, object->user_handle);
}

/* A program destroys a channel just by closing it. */
static void sweep(struct context *context)
{
	for (struct event_channel **link = &context->channels, *channel; (channel = *link);) {
		if (channel->users ||
		    poll(&(struct pollfd){ .fd = channel->writer.number }, 1, 0) <= 0) {
			link = &channel->next;
			continue;
		}
		*link = channel->next;
		channel_close(channel);
		free(channel);
	}
}

int verbs_create_comp_channel(struct context *context, const struct ib_uverbs_create_comp_channel *,
                              struct ib_uverbs_create_comp_channel_resp *response)
{
	struct event_channel *channel = malloc(sizeof(*channel));
	int ends[2];

	sweep(context);
	if (!channel || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		free(channel);
		return channel ? -EMFILE : -ENOMEM;
	}
	*channel =
		(struct event_channel){ .reader = fd_ref_of(ends[0]),
		                        .writer = fd_ref_of(ends[1]),
		                        .record_size = sizeof(struct ib_uverbs_comp_event_desc) };
	LL_PREPEND(context->channels, channel);
	response->fd = ends[0];
	return 0;
}
