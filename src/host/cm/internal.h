/* Only the parts of the rdma_cm service include this header. Those that can fail give -errno. */
#pragma once

#include <errno.h>
#include <utlist.h>

#include "host/cm/id.h"
#include "host/net/interface.h"
#include "net/receive.h"

/* A host has at most so many ids, and a file so many unread events. */
#define CM_LIMIT (1 << 18)

/* The kernel's user headers lack these codes. */
enum cm_event_type {
	CM_ADDR_RESOLVED,
	CM_ADDR_ERROR,
	CM_ROUTE_RESOLVED,
	CM_ROUTE_ERROR,
	CM_CONNECT_REQUEST,
	CM_CONNECT_RESPONSE,
	CM_UNREACHABLE = 7,
	CM_REJECTED,
	CM_ESTABLISHED,
	CM_DISCONNECTED,
	CM_DEVICE_REMOVAL,
	CM_MULTICAST_JOIN,
	CM_MULTICAST_ERROR,
	CM_TIMEWAIT_EXIT = 15,
};

/* An event is in two lists: its file's, and that of the id to which it is counted. */
struct cm_event {
	struct cm_event *prev, *next, *prev_of_id, *next_of_id;
	struct cm_id *id, *newcomer;
	struct membership *membership;
	struct rdma_ucm_event_resp record;
};

struct bound_port {
	uint32_t key; /* It has the port space above the port, as a service's id does. */
	struct cm_id *owners;
	UT_hash_handle hh;
};

/* Numbers are used again, since librdmacm keeps them in an array. */
struct numbering {
	ARRAY(void *) owners;
	ARRAY(uint32_t) free;
};

struct cm_host {
	struct cm_service *service;
	const struct host *host;
	unsigned file_count;
	struct numbering ids, memberships;
	struct bound_port *bound_ports;
	struct exchange *exchanges;
	struct peer_name *peers, *peer_qps;
	struct sa_client *sa_clients;
	struct sa_query *queries;
};

struct membership {
	struct membership *prev, *next;
	struct cm_id *id;
	uint32_t number, events_read;
	uint64_t uid;
	struct sa_query query;
	struct member_record record;
	bool is_joined;
};

static inline struct cm_service *id_service(const struct cm_id *id)
{
	return id->file->host->service;
}

static inline const struct fabric *id_fabric(const struct cm_id *id)
{
	return id_service(id)->fabric;
}

/* service.c */
struct cm_host *cm_host_of(struct cm_service *service, const struct host *host);
/* It returns a number that is never 0, and comes again only after all others. */
uint32_t cm_next_serial(struct cm_service *service);
uint32_t number_take(struct numbering *numbering, void *owner);
void number_give_back(struct numbering *numbering, uint32_t number);
void *number_owner(const struct numbering *numbering, uint32_t number);
bool numbers_are_used_up(const struct numbering *numbering);
void id_set_timer(struct cm_id *id, void (*expired)(struct timer *timer), uint64_t from_now_ns);
void id_stop_timer(struct cm_id *id);
/* It says why the id has not reached its destination. The fabric may know better than `cause`. */
void id_explain(const struct cm_id *id, const char *cause, bool may_be_path);

/* file.c */
struct cm_id *id_new(struct cm_file *file, uint16_t space, uint8_t qp_type);
/* It ends all that the id does, and leaves it only its number and its events. */
void id_shut(struct cm_id *id);
void id_destroy(struct cm_id *id);
void id_migrate(struct cm_id *id, struct cm_file *to);
/* It queues an event whose record has all but its ids. It returns null if the id gets none. */
struct cm_event *id_tell(struct cm_id *id, const struct rdma_ucm_event_resp *record);
#define ID_TELL(id, type, ...)                                                                     \
	id_tell(id, &(struct rdma_ucm_event_resp){ .event = type, __VA_ARGS__ })
void event_drop(struct cm_event *event);
int event_read(struct cm_file *file, struct rdma_ucm_event_resp *record);

/* bind.c */
void id_attach(struct cm_id *id, const struct port *port, struct gid gid, uint16_t pkey);
int id_attach_to_interface(struct cm_id *id, const struct interface *interface);
int id_bind(struct cm_id *id, const union cm_address *address);
void id_unbind(struct cm_id *id);
int id_listen(struct cm_id *id, uint32_t backlog);
uint64_t id_service_id(const struct cm_id *id, const union cm_address *address);
/* It returns the first of the ids that have the port of a service, or null. */
struct cm_id *service_owners(const struct cm_host *host, uint64_t service_id);

/* resolve.c */
int id_resolve_address(struct cm_id *id, const union cm_address *source,
                       const union cm_address *destination, uint32_t timeout_ms);
/* route.c */
int id_resolve_route(struct cm_id *id, uint32_t timeout_ms);
int id_set_route(struct cm_id *id, const struct path_record *path);
/* It returns the address that packets on a path from the id's port need. */
struct ib_uverbs_ah_attr path_address(const struct cm_id *id, const struct path_record *path);

/* sa_client.c */
struct sa_request {
	uint8_t method;
	uint16_t attribute;
	uint64_t components;
	const void *record;
	uint32_t timeout_ms;
};

/* It asks from the id's port. A null `query` wants no answer. */
int sa_ask(struct cm_id *id, struct sa_query *query, struct sa_request request);
void sa_cancel(struct cm_host *host, struct sa_query *query);
void sa_clients_close(struct cm_host *host);

/* exchange.c */
void cm_transmit(struct cm_service *service, const struct port *port,
                 const struct ib_user_mad_hdr *to, const struct cm_message *message);
void exchange_begin(struct cm_id *id);
/* Both fill in the ids and the TID. The second sends again until the step changes. */
void exchange_send(struct cm_id *id, struct cm_message *message);
void exchange_ask(struct cm_id *id, struct cm_message *message, enum cm_step step);
void exchange_move(struct cm_id *id, enum cm_step step);
void exchange_put_off(struct cm_id *id, uint8_t timeout);
void exchange_end(struct cm_id *id);
/* It records the peer, whose queue pair is NONE for a datagram service. */
void exchange_meet(struct cm_id *id, uint64_t guid, uint32_t peer_id, uint32_t qp);
struct cm_id *id_by_own_id(const struct cm_host *host, uint32_t own_id);
struct cm_id *id_by_peer_id(const struct cm_host *host, uint64_t guid, uint32_t peer_id);
struct cm_id *id_by_peer_qp(const struct cm_host *host, uint64_t guid, uint32_t qp);
/* The messages have such codes for times. Linux takes them for powers of two of milliseconds. */
uint64_t cm_time_ns(uint8_t code);
/* It returns the code for a packet's way there and back, and the time to answer it. */
uint8_t cm_ack_timeout(uint8_t packet_life, uint8_t ack_delay);
void id_disconnected(struct cm_id *id, int status);

/* connect.c */
int id_connect(struct cm_id *id, const struct rdma_ucm_conn_param *given, struct rdma_ucm_ece ece);
/* Without parameters that are marked valid, it accepts a reply. */
int id_accept(struct cm_id *id, const struct rdma_ucm_conn_param *given, struct rdma_ucm_ece ece);
int id_reject(struct cm_id *id, uint16_t reason, const uint8_t *data, size_t size);
int id_disconnect(struct cm_id *id);
/* It takes a packet of data in place of the RTU. */
int id_establish(struct cm_id *id);
/* It tells the peer whatever is due when an id is destroyed. */
void id_abandon(struct cm_id *id);
/* It returns the Q_Key that the id has, which is its port space's unless one was agreed. */
uint32_t id_qkey(struct cm_id *id);

/* arrival.c and request.c */
struct cm_arrival {
	struct cm_host *host;
	const struct port *port;
	struct ib_user_mad_hdr from;
	struct cm_message message;
	unsigned delays;
};

void cm_take(struct mad_taker *taker, const struct port *port, const struct ib_user_mad_hdr *from,
             const uint8_t *mad);
/* It answers with no id of its own. */
void arrival_answer(const struct cm_arrival *arrival, struct cm_message answer);
/* It refuses a REQ or REP from a queue pair that has a connection, and ends that one. */
bool arrival_is_stale(const struct cm_arrival *arrival);
/* It returns the event for a message, which leaves out the first `skipped` bytes of the data. */
struct rdma_ucm_event_resp message_event(const struct cm_message *message, enum cm_event_type type,
                                         unsigned skipped);
void request_arrives(struct cm_arrival *arrival);
void request_take(const struct cm_arrival *arrival);

/* early.c */
/* It returns true if it has held the request back, to let it arrive again later. */
bool request_is_early(const struct cm_arrival *arrival);
void early_requests_drop(struct cm_service *service);

/* multicast.c */
int id_join(struct cm_id *id, const union cm_address *group, enum join_state state, uint64_t uid,
            uint32_t *number);
void membership_end(struct membership *membership);
/* The manager may have forgotten the id's port. */
void id_lose_groups(struct cm_id *id);

/* describe.c */
void id_describe_route(const struct cm_id *id, struct rdma_ucm_query_route_resp *route);
void id_describe_addresses(const struct cm_id *id, bool as_gids,
                           struct rdma_ucm_query_addr_resp *addresses);
int id_describe_qp(struct cm_id *id, uint32_t state, struct ib_uverbs_qp_attr *qp);

#define PATH_FOR_ALL   (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)
#define ROCE_HOP_LIMIT 64
