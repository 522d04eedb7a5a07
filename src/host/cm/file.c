/* A file owns ids, and has one queue for all their events. */
#include "host/cm/internal.h"

static void event_queue(struct cm_event *event, struct cm_file *file)
{
	DL_APPEND(file->events, event);
	file->event_count++;
	file->event_came(file);
}

static void event_unqueue(struct cm_event *event)
{
	DL_DELETE(event->id->file->events, event);
	event->id->file->event_count--;
}

struct cm_event *id_tell(struct cm_id *id, const struct rdma_ucm_event_resp *record)
{
	struct cm_event *event;

	if (!id->uid)
		return nullptr;
	event = NEW(struct cm_event, 1);
	*event = (struct cm_event){ .id = id, .record = *record };
	event->record.uid = id->uid;
	event->record.id = id->number;
	DL_APPEND2(id->events, event, prev_of_id, next_of_id);
	event_queue(event, id->file);
	return event;
}

void event_drop(struct cm_event *event)
{
	if (event->newcomer)
		event->newcomer->request = nullptr;
	event_unqueue(event);
	DL_DELETE2(event->id->events, event, prev_of_id, next_of_id);
	event->id->backlog += event->record.event == CM_CONNECT_REQUEST;
	free(event);
}

int event_read(struct cm_file *file, struct rdma_ucm_event_resp *record)
{
	struct cm_event *event = file->events;

	if (!event)
		return -EAGAIN;
	*record = event->record;
	event->id->events_read++;
	if (event->membership)
		event->membership->events_read++;
	event_drop(event);
	return 0;
}

struct cm_id *id_new(struct cm_file *file, uint16_t space, uint8_t qp_type)
{
	struct cm_id *id;

	if (numbers_are_used_up(&file->host->ids))
		return nullptr;
	id = NEW(struct cm_id, 1);
	*id = (struct cm_id){
		.file = file,
		.number = number_take(&file->host->ids, id),
		.space = space,
		.qp_type = qp_type,
		.ack_timeout = -1,
		.exchange.own_psn = random_next(&file->host->service->random) & PSN_MASK,
	};
	DL_APPEND(file->ids, id);
	return id;
}

void id_shut(struct cm_id *id)
{
	sa_cancel(id->file->host, &id->query);
	exchange_end(id);
	while (id->memberships)
		membership_end(id->memberships);
	id_unbind(id);
	id->port = nullptr;
}

void id_destroy(struct cm_id *id)
{
	id_abandon(id);
	id_shut(id);
	if (id->request)
		event_drop(id->request);
	/* The program will never learn of the requests that it has not read. */
	/* NOLINTBEGIN(clang-analyzer-unix.Malloc): Each turn takes the first event off the list. */
	while (id->events) {
		if (id->events->newcomer)
			id_destroy(id->events->newcomer);
		else
			event_drop(id->events);
	}
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	number_give_back(&id->file->host->ids, id->number);
	DL_DELETE(id->file->ids, id);
	free(id);
}

void id_migrate(struct cm_id *id, struct cm_file *to)
{
	struct cm_event *event;

	DL_FOREACH2(id->events, event, next_of_id) {
		event_unqueue(event);
		event_queue(event, to);
		if (event->newcomer)
			id_migrate(event->newcomer, to);
	}
	DL_DELETE(id->file->ids, id);
	DL_APPEND(to->ids, id);
	id->file = to;
}

void cm_file_open(struct cm_file *file, struct cm_service *service, const struct host *host)
{
	file->host = cm_host_of(service, host);
	file->host->file_count++;
}

void cm_file_close(struct cm_file *file)
{
	while (file->ids)
		id_destroy(file->ids); /* NOLINT(clang-analyzer-unix.Malloc): It leaves the list. */
	file->host->file_count--;
}
