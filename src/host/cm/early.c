/*
 * qperf and perftest tell a client to connect before they listen. They rely on the time that a real
 * client takes to get ready, which here is shorter than a wait for a processor. So on a host where
 * rdma_cm is in use, a request that finds no listener stays on its way a little longer.
 */
#include "host/cm/internal.h"

#define DELAY_NS   (5 * NS_PER_MS)
#define DELAYS_MAX 20
#define EARLY_MAX  1024

struct early_request {
	struct early_request *prev, *next;
	struct timer timer;
	struct cm_arrival arrival;
};

static void forget(struct cm_service *service, struct early_request *request)
{
	timer_stop(service->mads->timers, &request->timer);
	DL_DELETE(service->early_requests, request);
	service->early_count--;
	free(request);
}

static void arrive_again(struct timer *timer)
{
	struct early_request *request = container_of(timer, struct early_request, timer);
	struct cm_arrival arrival = request->arrival;

	forget(arrival.host->service, request);
	arrival.delays++;
	request_arrives(&arrival);
}

static bool has_listener(const struct cm_arrival *arrival)
{
	const struct cm_id *id = service_owners(arrival->host, arrival->message.service_id);

	while (id && id->stage != STAGE_LISTEN)
		id = id->next_bound;
	return id;
}

bool request_is_early(const struct cm_arrival *arrival)
{
	struct cm_service *service = arrival->host->service;
	struct early_request *request;

	if (has_listener(arrival) || !arrival->host->file_count || arrival->delays == DELAYS_MAX ||
	    service->early_count == EARLY_MAX)
		return false;
	request = NEW(struct early_request, 1);
	*request = (struct early_request){ .timer.expired = arrive_again, .arrival = *arrival };
	timer_start(service->mads->timers, &request->timer,
	            fabric_now_ns(service->fabric) + DELAY_NS);
	DL_APPEND(service->early_requests, request);
	service->early_count++;
	return true;
}

void early_requests_drop(struct cm_service *service)
{
	while (service->early_requests)
		forget(service, service->early_requests);
}
