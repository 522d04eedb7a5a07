/*
 * Takes rdma_cm through its good and bad paths, with both ends on one host, and prints each result
 * and event. data/cm_paths.linux is what it prints on Linux 6.1 with Soft-RoCE.
 *
 * Usage: cm_paths INTERFACE ITS-ADDRESS UNUSED-ADDRESS-OF-ITS-NETWORK ITS-IPV6-ADDRESS
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/ib.h>
#include <net/if.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_cma_abi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOON_MS  200
#define LATER_MS 20000

#define TRY(call)                                                                                  \
	printf("  %s: %s\n", #call,                                                                \
	       (call) < 0 ? strerrorname_np(errno) ?: "a code with no name" : "ok")

static const char *own, *absent, *own_ipv6;
static unsigned scope;
static uint16_t port = 7000;
static uint32_t last_qp = 0x100;
static struct rdma_event_channel *near, *far;

static struct sockaddr *at(const char *ip, uint16_t number)
{
	static struct sockaddr_in6 rooms[4];
	static unsigned turn;
	struct sockaddr_in6 *address = &rooms[turn++ % 4];

	*address = (struct sockaddr_in6){ AF_INET6, htons(number), .sin6_scope_id = scope };
	if (inet_pton(AF_INET, ip, &((struct sockaddr_in *)address)->sin_addr) == 1)
		address->sin6_family = AF_INET;
	else
		inet_pton(AF_INET6, ip, &address->sin6_addr);
	return (struct sockaddr *)address;
}

static void begin(const char *title)
{
	printf("%s\n", title);
	near = rdma_create_event_channel();
	far = rdma_create_event_channel();
	port++;
}

static struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, nullptr, space))
		abort();
	return id;
}

static void print_details(const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *given = &event->param.conn;
	const struct rdma_ud_param *service = &event->param.ud;

	printf(", %u bytes \"%s\"", given->private_data_len,
	       given->private_data_len ? (const char *)given->private_data : "");
	if (event->id->qp_type != IBV_QPT_UD)
		printf(", qp %#x, resources %u, depth %u, flow %u, retries %u and %u, srq %u",
		       given->qp_num, given->responder_resources, given->initiator_depth,
		       given->flow_control, given->retry_count, given->rnr_retry_count, given->srq);
	else
		printf(", qp %#x, qkey %#x, global %u, hops %u, port %u", service->qp_num,
		       service->qkey, service->ah_attr.is_global, service->ah_attr.grh.hop_limit,
		       service->ah_attr.port_num);
}

/* It prints the next event, and returns its id. */
static struct rdma_cm_id *await(struct rdma_event_channel *channel, int wait_ms)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	printf("  %s: ", channel == near ? "near" : "far");
	if (poll(&(struct pollfd){ channel->fd, POLLIN }, 1, wait_ms) < 1) {
		puts("no event");
		return nullptr;
	}
	if (rdma_get_cm_event(channel, &event))
		abort();
	printf("%s %d", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status);
	if (event->event >= RDMA_CM_EVENT_CONNECT_REQUEST &&
	    event->event != RDMA_CM_EVENT_MULTICAST_JOIN)
		print_details(event);
	putchar('\n');
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct rdma_cm_id *next(struct rdma_event_channel *channel)
{
	return await(channel, LATER_MS);
}

static struct rdma_conn_param *saying(const char *text, size_t size)
{
	static struct rdma_conn_param given;
	static char data[UINT8_MAX];

	snprintf(data, sizeof(data), "%s", text);
	given = (struct rdma_conn_param){ data, size, 3, 2, 1, 15, 5, 1, ++last_qp };
	return &given;
}

static struct rdma_cm_id *listening(const char *ip, enum rdma_port_space space, int backlog)
{
	struct rdma_cm_id *id = new_id(far, space);

	if (rdma_bind_addr(id, at(ip, port)) || rdma_listen(id, backlog))
		abort();
	return id;
}

static struct rdma_cm_id *routed(const char *ip, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(near, space);

	if (rdma_resolve_addr(id, nullptr, at(ip, port), 2000) || !next(near) ||
	    rdma_resolve_route(id, 2000) || !next(near))
		abort();
	return id;
}

static struct rdma_cm_id *calling(const char *ip, enum rdma_port_space space)
{
	struct rdma_cm_id *id = routed(ip, space);

	TRY(rdma_connect(id, saying("hello", 6)));
	return id;
}

static void print_attributes(struct rdma_cm_id *id)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_SQD; state++) {
		/* NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): No MTU is 0. */
		struct ibv_qp_attr qp = { .qp_state = state };
		int mask;

		if (rdma_init_qp_attr(id, &qp, &mask)) {
			printf("  state %u: %s\n", state, strerrorname_np(errno));
			continue;
		}
		printf("  state %u: mask %#x, access %u, qkey %#x, mtu %u, peer %#x, depths %u and "
		       "%u, "
		       "retries %u and %u, timeout %u, rnr %u, global %u, hops %u, class %u\n",
		       state, mask, qp.qp_access_flags, qp.qkey, qp.path_mtu, qp.dest_qp_num,
		       qp.max_rd_atomic, qp.max_dest_rd_atomic, qp.retry_cnt, qp.rnr_retry,
		       qp.timeout, qp.min_rnr_timer, qp.ah_attr.is_global, qp.ah_attr.grh.hop_limit,
		       qp.ah_attr.grh.traffic_class);
	}
}

static void print_route(const struct rdma_cm_id *id)
{
	const struct ibv_sa_path_rec *path = id->route.path_rec;

	printf("  family %u, pkey %#x, %d paths", id->route.addr.src_addr.sa_family,
	       id->route.addr.addr.ibaddr.pkey, id->route.num_paths);
	if (path)
		printf(", hops %u, pkey %#x, sl %u, mtu %u, rate %u, life %u", path->hop_limit,
		       path->pkey, path->sl, path->mtu, path->rate, path->packet_life_time);
	putchar('\n');
}

static struct rdma_cm_id *connected(const char *ip, struct rdma_cm_id **passive)
{
	struct rdma_cm_id *id = calling(ip, RDMA_PS_TCP);

	*passive = next(far);
	TRY(rdma_accept(*passive, saying("welcome", 8)));
	next(near);
	TRY(rdma_establish(id));
	next(far);
	return id;
}

static int set_flag(struct rdma_cm_id *id, int option, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

static int set_byte(struct rdma_cm_id *id, int option, uint8_t value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

static void whole_life(void)
{
	struct rdma_cm_id *id, *passive;

	begin("A connection from start to end");
	listening(own, RDMA_PS_TCP, 0);
	id = routed(own, RDMA_PS_TCP);
	print_route(id);
	print_attributes(id);
	TRY(rdma_connect(id, saying("too long", 57)));
	TRY(rdma_connect(id, saying("hello", 56)));
	TRY(rdma_connect(id, saying("again", 6)));
	print_attributes(id);
	passive = next(far);
	printf("  ports match: %u\n", rdma_get_dst_port(passive) == rdma_get_src_port(id) &&
	                                      rdma_get_src_port(passive) == htons(port));
	print_route(passive);
	print_attributes(passive);
	TRY(rdma_notify(passive, IBV_EVENT_COMM_EST));
	TRY(rdma_accept(passive, saying("welcome", 196)));
	next(near);
	print_attributes(id);
	await(far, SOON_MS);
	TRY(rdma_establish(id));
	next(far);
	TRY(rdma_notify(passive, IBV_EVENT_COMM_EST));
	TRY(rdma_reject(passive, nullptr, 0));
	TRY(rdma_disconnect(id));
	next(far);
	await(near, SOON_MS);
	TRY(rdma_disconnect(passive));
	next(near);
	TRY(rdma_disconnect(id));
	print_attributes(id);
	next(near);
	next(far);
}

static void refusals(void)
{
	struct rdma_cm_id *listener, *id, *passive;

	begin("Nobody listens");
	id = calling(own, RDMA_PS_TCP);
	next(near);
	TRY(rdma_connect(id, saying("again", 6)));
	TRY(rdma_disconnect(id));

	begin("Either side refuses, or goes away");
	listener = listening("0.0.0.0", RDMA_PS_TCP, 0);
	calling(own, RDMA_PS_TCP);
	passive = next(far);
	TRY(rdma_reject(passive, saying("too long", 0)->private_data, 149));
	TRY(rdma_reject(passive, "no", 3));
	next(near);
	TRY(rdma_accept(passive, saying("late", 5)));

	calling(own, RDMA_PS_TCP);
	TRY(rdma_accept(next(far), saying("too long", 197)));
	next(near);

	calling(own, RDMA_PS_TCP);
	TRY(rdma_destroy_id(next(far)));
	next(near);

	id = calling(own, RDMA_PS_TCP);
	passive = next(far);
	TRY(rdma_destroy_id(id));
	await(far, SOON_MS);
	TRY(rdma_accept(passive, saying("late", 5)));

	id = calling(own, RDMA_PS_TCP);
	TRY(rdma_accept(next(far), saying("welcome", 8)));
	next(near);
	TRY(rdma_reject(id, "changed", 8));
	next(far);

	TRY(rdma_destroy_id(connected(own, &passive)));
	next(far);

	calling(own, RDMA_PS_TCP);
	poll(&(struct pollfd){ far->fd, POLLIN }, 1, LATER_MS);
	TRY(rdma_destroy_id(listener));
	next(near);
	await(far, 0);
}

static void stale_and_early(void)
{
	struct rdma_cm_id *id, *passive;

	begin("Data comes before the RTU, and a queue pair connects twice");
	listening(own, RDMA_PS_TCP, 0);
	id = calling(own, RDMA_PS_TCP);
	passive = next(far);
	TRY(rdma_accept(passive, saying("welcome", 8)));
	next(near);
	TRY(rdma_notify(passive, IBV_EVENT_COMM_EST));
	next(far);
	TRY(rdma_establish(id));
	await(far, SOON_MS);
	last_qp -= 2;
	calling(own, RDMA_PS_TCP);
	next(near);
	next(near);
	last_qp += 2;
}

static void backlog(void)
{
	struct rdma_cm_id *first, *second;

	begin("The backlog is full");
	listening(own, RDMA_PS_TCP, 1);
	first = routed(own, RDMA_PS_TCP);
	second = routed(own, RDMA_PS_TCP);
	TRY(rdma_connect(first, saying("first", 6)));
	await(near, SOON_MS);
	TRY(rdma_connect(second, saying("second", 7)));
	await(near, SOON_MS);
	next(far);
	await(far, SOON_MS);
	next(far);
}

static void ports(void)
{
	struct rdma_cm_id *ids[8];
	struct sockaddr_ib gid = { AF_IB, .sib_sid_mask = UINT64_MAX };

	begin("Ports and options");
	for (unsigned i = 0; i < 8; i++)
		ids[i] = new_id(near, i == 2 ? RDMA_PS_UDP : i == 7 ? RDMA_PS_IPOIB : RDMA_PS_TCP);
	TRY(rdma_bind_addr(ids[0], at(absent, port)));
	TRY(rdma_bind_addr(ids[0], at("2001:db8::1", port)));
	TRY(rdma_bind_addr(ids[0], (struct sockaddr *)&gid));
	TRY(rdma_bind_addr(ids[0], at(own, port)));
	TRY(rdma_bind_addr(ids[0], at(own, port)));
	TRY(rdma_bind_addr(ids[1], at(own, port)));
	TRY(rdma_bind_addr(ids[1], at("0.0.0.0", port)));
	TRY(rdma_bind_addr(ids[1], at("::", port)));
	TRY(set_flag(ids[1], RDMA_OPTION_ID_AFONLY, 1));
	TRY(rdma_bind_addr(ids[1], at("::", port)));
	TRY(rdma_bind_addr(ids[2], at("127.0.0.1", port)));
	printf("  adapters: %u %u %u\n", !!ids[0]->verbs, !!ids[1]->verbs, !!ids[2]->verbs);
	TRY(rdma_bind_addr(ids[7], at(own, port)));
	port++;
	for (unsigned i = 3; i < 5; i++) {
		TRY(set_flag(ids[i], RDMA_OPTION_ID_REUSEADDR, 1));
		TRY(rdma_bind_addr(ids[i], at(own, port)));
	}
	TRY(set_flag(ids[3], RDMA_OPTION_ID_REUSEADDR, 0));
	TRY(rdma_listen(ids[3], 0));
	TRY(rdma_destroy_id(ids[4]));
	TRY(rdma_listen(ids[3], 0));
	TRY(rdma_listen(ids[3], 0));
	TRY(set_flag(ids[3], RDMA_OPTION_ID_REUSEADDR, 1));
	TRY(set_flag(ids[3], RDMA_OPTION_ID_AFONLY, 1));
	TRY(rdma_disconnect(ids[3]));
	TRY(rdma_listen(ids[5], 0));
	printf("  a spare port: %u\n", ntohs(rdma_get_src_port(ids[5])) >= 32768);
	TRY(rdma_disconnect(ids[5]));
	TRY(set_flag(ids[6], RDMA_OPTION_ID_TOS, 1));
	TRY(set_byte(ids[6], RDMA_OPTION_ID_AFONLY, 1));
	TRY(set_byte(ids[6], 9, 1));
	TRY(set_byte(ids[2], RDMA_OPTION_ID_ACK_TIMEOUT, 14));
}

static void addresses(void)
{
	struct rdma_cm_id *id, *passive;

	begin("Addresses that lead nowhere");
	id = new_id(near, RDMA_PS_TCP);
	TRY(rdma_resolve_addr(id, nullptr, at(absent, port), 300));
	TRY(rdma_resolve_addr(id, nullptr, at(own, port), 300));
	next(near);
	TRY(rdma_resolve_addr(id, nullptr, at(own_ipv6, port), 300));
	TRY(set_byte(id, RDMA_OPTION_ID_TOS, 96));
	TRY(set_byte(id, RDMA_OPTION_ID_ACK_TIMEOUT, 21));
	TRY(rdma_resolve_addr(id, nullptr, at(own, port), 300));
	next(near);
	TRY(rdma_connect(id, saying("early", 6)));
	TRY(rdma_resolve_route(id, 0));
	TRY(rdma_resolve_route(id, 300));
	next(near);
	print_route(id);
	TRY(rdma_resolve_route(id, 300));
	listening("::", RDMA_PS_TCP, 0);
	TRY(rdma_connect(id, saying("hello", 6)));
	passive = next(far);
	print_route(passive);
	print_attributes(passive);

	TRY(rdma_resolve_addr(new_id(near, RDMA_PS_TCP), nullptr, at("2001:db8::1", port), 300));
	TRY(rdma_resolve_addr(new_id(near, RDMA_PS_TCP), at("127.0.0.1", 0), at(absent, port),
	                      300));
	id = new_id(near, RDMA_PS_TCP);
	TRY(rdma_resolve_addr(id, nullptr, at("127.0.0.1", port), 300));
	next(near);
	TRY(rdma_resolve_route(id, 300));

	begin("IPv6");
	listening("0.0.0.0", RDMA_PS_TCP, 0);
	calling(own_ipv6, RDMA_PS_TCP);
	next(near);
	port++;
	listening(own_ipv6, RDMA_PS_TCP, 0);
	connected(own_ipv6, &passive);
	print_route(passive);
}

static void datagrams(void)
{
	struct rdma_cm_id *id;

	begin("Datagram services");
	calling(own, RDMA_PS_UDP);
	next(near);
	listening(own, RDMA_PS_UDP, 0);
	id = routed(own, RDMA_PS_UDP);
	print_attributes(id);
	TRY(rdma_connect(id, saying("too long", 181)));
	TRY(rdma_connect(id, saying("hello", 180)));
	TRY(rdma_accept(next(far), saying("here", 136)));
	next(near);
	TRY(rdma_disconnect(id));
	calling(own, RDMA_PS_UDP);
	TRY(rdma_reject(next(far), "no", 3));
	next(near);
	calling(own, RDMA_PS_UDP);
	TRY(rdma_destroy_id(next(far)));
	next(near);

	begin("Multicast");
	id = new_id(near, RDMA_PS_UDP);
	TRY(rdma_join_multicast(id, at("239.1.2.3", 0), nullptr));
	TRY(rdma_bind_addr(id, at(own, 0)));
	TRY(rdma_join_multicast(id, at("0.0.0.0", 0), nullptr));
	TRY(rdma_join_multicast(id, at("ff02::123", 0), nullptr));
	TRY(rdma_join_multicast(id, at("239.1.2.3", 0), nullptr));
	next(near);
	TRY(rdma_leave_multicast(id, at("239.1.2.3", 0)));
	TRY(rdma_leave_multicast(id, at("239.1.2.3", 0)));
	id = new_id(near, RDMA_PS_TCP);
	TRY(rdma_bind_addr(id, at(own, 0)));
	TRY(rdma_join_multicast(id, at("239.1.2.3", 0), nullptr));
}

static void ignore(int)
{
}

static void channels(void)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	begin("Channels");
	id = new_id(near, RDMA_PS_TCP);
	TRY(rdma_resolve_addr(id, nullptr, at(own, port), 2000));
	poll(&(struct pollfd){ near->fd, POLLIN }, 1, LATER_MS);
	TRY(rdma_migrate_id(id, far));
	await(near, 0);
	next(far);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, nullptr);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50000 }, { 0, 50000 } }, nullptr);
	TRY(rdma_get_cm_event(near, &event));
	setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
	fcntl(near->fd, F_SETFL, O_NONBLOCK);
	TRY(rdma_get_cm_event(near, &event));
	TRY(read(near->fd, &event, 1));
	fflush(stdout);
	if (!fork()) {
		TRY(rdma_create_id(near, &id, nullptr, RDMA_PS_TCP));
		fflush(stdout);
		_exit(0);
	}
	wait(nullptr);
}

#define RAW(name, ...)                                                                             \
	write(near->fd, &(struct ucma_abi_##name){ __VA_ARGS__ }, sizeof(struct ucma_abi_##name))

/* librdmacm uses the newer family of commands, so the older is written by hand. */
static void raw_commands(void)
{
	struct ucma_abi_query_route_resp route;
	struct ucma_abi_event_resp event;
	struct sockaddr_in6 target = *(struct sockaddr_in6 *)at(own, port);
	uintptr_t to_route = (uintptr_t)&route, to_event = (uintptr_t)&event;
	uint32_t id;

	begin("Raw commands");
	TRY(write(near->fd, "abc", 3));
	TRY(RAW(disconnect, 99));
	TRY(RAW(disconnect, UCMA_CMD_GET_OPTION));
	TRY(RAW(disconnect, UCMA_CMD_DISCONNECT, 99));
	TRY(RAW(disconnect, UCMA_CMD_DISCONNECT, .id = 99999));
	TRY(RAW(create_id, UCMA_CMD_CREATE_ID, 0, 0, 1, (uintptr_t)&id, RDMA_PS_TCP));
	TRY(RAW(create_id, UCMA_CMD_CREATE_ID, 0, 4, 1, (uintptr_t)&id, 5));
	TRY(RAW(create_id, UCMA_CMD_CREATE_ID, 0, 4, 1, (uintptr_t)&id, RDMA_PS_TCP));
	TRY(RAW(resolve_route, UCMA_CMD_RESOLVE_ROUTE, .id = id, .timeout_ms = 300));
	TRY(RAW(bind_ip, UCMA_CMD_BIND_IP, .id = id));
	TRY(RAW(bind_ip, UCMA_CMD_BIND_IP, .addr.sin6_family = AF_INET, .id = id));
	TRY(RAW(resolve_ip, UCMA_CMD_RESOLVE_IP, .dst_addr = target, .id = id, .timeout_ms = 2000));
	TRY(RAW(get_event, UCMA_CMD_GET_EVENT, 0, sizeof(event), to_event));
	TRY(RAW(resolve_route, UCMA_CMD_RESOLVE_ROUTE, .id = id, .timeout_ms = 2000));
	TRY(RAW(get_event, UCMA_CMD_GET_EVENT, 0, 8, to_event));
	TRY(RAW(get_event, UCMA_CMD_GET_EVENT, 0, sizeof(event), to_event));
	TRY(RAW(query, UCMA_CMD_QUERY, 0, sizeof(route), to_route, id, 7));
	TRY(RAW(query, UCMA_CMD_QUERY_ROUTE, 0, sizeof(route), to_route, id));
	printf("  event %u, %u paths, pkey %#x, port %u, same address %u\n", event.event,
	       route.num_paths, route.ib_route->pkey, route.port_num,
	       !memcmp(route.ib_route->sgid, route.ib_route->dgid, 16));
	TRY(RAW(migrate_id, UCMA_CMD_MIGRATE_ID, 0, 4, to_event, id, far->fd));
	TRY(RAW(migrate_id, UCMA_CMD_MIGRATE_ID, 0, 4, to_event, id, 1));
	TRY(RAW(migrate_id, UCMA_CMD_MIGRATE_ID, 0, 4, to_event, id, 999));
	TRY(RAW(destroy_id, UCMA_CMD_DESTROY_ID, 0, 4, (uintptr_t)&id, id));
	printf("  %u events were read\n", id);
}

int main(int count, char **words)
{
	if (count != 5)
		return 2;
	setlinebuf(stdout);
	scope = if_nametoindex(words[1]);
	own = words[2];
	absent = words[3];
	own_ipv6 = words[4];
	whole_life();
	refusals();
	stale_and_early();
	backlog();
	ports();
	addresses();
	datagrams();
	channels();
	raw_commands();
	return 0;
}
