/* The service keeps each host's state apart, and tells ids what happens to their ports. */
#include "host/cm/internal.h"
#include "model/query/labels.h"
#include "net/address.h"
#include "net/explain.h"

struct cm_host *cm_host_of(struct cm_service *service, const struct host *host)
{
	struct cm_host **slot = &service->hosts[host - service->fabric->hosts];

	if (!*slot) {
		*slot = NEW(struct cm_host, 1);
		**slot = (struct cm_host){ service, host };
	}
	return *slot;
}

uint32_t cm_next_serial(struct cm_service *service)
{
	return ++service->last_serial ?: ++service->last_serial;
}

uint32_t number_take(struct numbering *numbering, void *owner)
{
	uint32_t number = numbering->owners.count;

	if (numbering->free.count)
		number = numbering->free.items[--numbering->free.count];
	else
		(void)array_push(&numbering->owners);
	numbering->owners.items[number] = owner;
	return number;
}

void number_give_back(struct numbering *numbering, uint32_t number)
{
	numbering->owners.items[number] = nullptr;
	*array_push(&numbering->free) = number;
}

void *number_owner(const struct numbering *numbering, uint32_t number)
{
	return number < numbering->owners.count ? numbering->owners.items[number] : nullptr;
}

bool numbers_are_used_up(const struct numbering *numbering)
{
	return numbering->owners.count - numbering->free.count >= CM_LIMIT;
}

const struct cm_id *cm_next_id(const struct cm_service *service, const struct host *host,
                               uint32_t *number)
{
	const struct cm_host *state = service->hosts[host - service->fabric->hosts];
	const struct cm_id *id = nullptr;

	while (state && !id && *number < state->ids.owners.count)
		id = number_owner(&state->ids, (*number)++);
	return id;
}

void id_set_timer(struct cm_id *id, void (*expired)(struct timer *timer), uint64_t from_now_ns)
{
	id->timer.expired = expired;
	timer_start(id_service(id)->mads->timers, &id->timer,
	            fabric_now_ns(id_fabric(id)) + from_now_ns);
}

void id_stop_timer(struct cm_id *id)
{
	timer_stop(id_service(id)->mads->timers, &id->timer);
}

void id_explain(const struct cm_id *id, const char *cause, bool may_be_path)
{
	const struct fabric *fabric = id_fabric(id);
	const struct port *peer = port_with_gid(fabric, id->path.destination);
	char *obstacle = may_be_path && peer && id->port
	                         ? path_obstacle(fabric, id->port, peer, id->path.pkey)
	                         : nullptr;

	id_service(id)->explain(id_service(id),
	                        format("%s cannot connect to %s%s%s: %s",
	                               host_label(fabric, id->file->host->host).text,
	                               cm_address_text(&id->destination).text, peer ? " at " : "",
	                               peer ? port_label(fabric, peer).text : "",
	                               obstacle ?: cause));
	free(obstacle);
}

static void follow(struct cm_id *id, const struct port *port, enum port_event event)
{
	const struct fabric *fabric = id_fabric(id);

	if (event == EVENT_POWER && port_node(fabric, id->port)->faults.is_off) {
		id_shut(id);
		id->stage = STAGE_DEVICE_REMOVED;
		ID_TELL(id, CM_DEVICE_REMOVAL);
	} else if (event != EVENT_POWER && id->port == port && port_layer(port)->has_manager &&
	           (event != EVENT_PKEY_CHANGE || pkey_slot(fabric, port, id->path.pkey) < 0)) {
		id_lose_groups(id);
	}
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct cm_service *service = container_of(observer, struct cm_service, observer);
	uint32_t host = port_node(service->fabric, port)->host;

	if ((event != EVENT_POWER && event != EVENT_LINK_DOWN && event != EVENT_LID_CHANGE &&
	     event != EVENT_CLIENT_REREGISTER && event != EVENT_PKEY_CHANGE) ||
	    host == NONE || !service->hosts[host])
		return;
	array_for_each(owner, &service->hosts[host]->ids.owners)
		if (*owner && ((struct cm_id *)*owner)->port)
			follow(*owner, port, event);
}

void cm_service_init(struct cm_service *service, struct mad_service *mads,
                     void (*explain)(struct cm_service *service, char *text))
{
	*service = (struct cm_service){
		.mads = mads,
		.fabric = mads->fabric,
		.taker.take = cm_take,
		.observer.notify = notify,
		.hosts = NEW(struct cm_host *, mads->fabric->size.hosts),
		.explain = explain,
	};
	mads->connection_manager = &service->taker;
	fabric_observe(service->fabric, &service->observer);
}

static void numbering_free(struct numbering *numbering)
{
	free(numbering->owners.items);
	free(numbering->free.items);
}

void cm_service_free(struct cm_service *service)
{
	fabric_unobserve(service->fabric, &service->observer);
	service->mads->connection_manager = nullptr;
	early_requests_drop(service);
	for (uint32_t i = 0; i < service->fabric->size.hosts; i++) {
		struct cm_host *host = service->hosts[i];

		if (!host)
			continue;
		sa_clients_close(host);
		numbering_free(&host->ids);
		numbering_free(&host->memberships);
		free(host);
	}
	free(service->hosts);
}
