/*
 * A program that sends anything on its connections, and writes anything in its umad area. It takes
 * its steps inside the server's own loop, so that an input always has the same course.
 */
#include <assert.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/shared.h"
#include "fuzz/input.h"
#include "host/net/netlink.h"
#include "ipc/message.h"
#include "model/query/lookup.h"
#include "server/server.h"
#include "topo/topo.h"
#include "verbs/protocol.h"
#include "wire/smp.h"

#define MAX_STEPS 64
/* Enough to accept, to answer, and to empty a full ring. */
#define TURNS_PER_STEP 3
#define TURNS_TO_REST  200

enum {
	UMAD,
	VERBS,
	NETLINK,
	CAPTURE,
	CM,
	OTHER,
	LINES
};

static struct client {
	struct input input;
	int lines[LINES], answers[2];
	struct umad_area *area;
	struct event *turn;
	struct netlink_opening netlink;
	uint32_t port;
	unsigned turns;
	uint64_t now_ns;
} client;

/* What a program that behaves would send: a MAD, unless the call wants more. Returns the size. */
static size_t make_body(unsigned call, unsigned choice, void *body)
{
	static const uint8_t classes[] = { CLASS_SM, CLASS_SM_DIRECTED, CLASS_SA, CLASS_OUI_FIRST };
	uint32_t lid = choice / 8 % 8, class = classes[choice % 4], qp = !class_is_smp(class);
	struct packet packet = { .slid = 1,
		                 .dlid = lid ?: LID_MULTICAST,
		                 .source_qp = 2,
		                 .destination_qp = QP_GSI,
		                 .qkey = QKEY_GSI,
		                 .pkey = 0xffff };
	size_t size;

#define START(type, ...) (*(type *)body = (type){ __VA_ARGS__ }, sizeof(type))
	if (call == CALL_REGISTER)
		return START(struct ib_user_mad_reg_req2, .qpn = qp,
		             .mgmt_class = choice & 4 ? class : 0, .mgmt_class_version = 1,
		             .method_mask = { 6 }, .rmpp_version = qp);
	if (call == CALL_BIND || call == CALL_FIND_PORT)
		return START(struct binding, { ip_from_v4(0x7f120000 + choice), choice },
		             IPPROTO_TCP);
	if (call == CALL_CM_COMMAND)
		return START(struct cm_command, { choice % 32, .out = choice },
		             .create_id.ps = RDMA_PS_TCP);
	if (call == CALL_DEMAND) {
		packet.source_qp = (1 + choice % 2) << QP_INDEX_BITS | choice / 64;
		return START(struct demand, frame_of_mad(&packet), 1, choice % 4 * 1e10F,
		             choice % 3);
	}
	if (call == CALL_CENSUS)
		return START(struct census, .offset = choice, .count = choice) + 1024;
	if (call == CALL_CONNECT)
		return START(struct context_address, choice / 2 % 16, 1 + choice % 2);
	if (call == CALL_REPORT)
		size = START(struct report, frame_of_mad(&packet), client.port, choice % 8);
	else
		size = START(struct ib_user_mad_hdr, .id = qp, .timeout_ms = choice & 4,
		             .qpn = htobe32(qp), .lid = htobe16(lid ?: UINT16_MAX));
	mad_init((uint8_t *)body + size, class, 1 + (class == CLASS_SA), 1 + choice / 64,
	         SM_ATTR_PORT_INFO, 0);
	return size + MAD_IB_SIZE;
}

/* Call 0 is a doorbell, and its body goes in the ring. */
static void call(unsigned line, unsigned number, unsigned choice, struct input *input)
{
	uint64_t body[2 * RING_RECORD_MAX / 8] = {};
	size_t size = make_body(number, choice, body);
	struct message message = { number, (int32_t)choice % 4, body };
	int file;

	input_spoil(input, body, MIN(size, 256));
	size = input_size(input, size, sizeof(body));
	if (!number && client.area) {
		struct ring_record *record =
			ring_reserve(&client.area->requests, &client.area->request_storage,
		                     MIN(size, RING_RECORD_MAX));

		if (record) {
			memcpy(record->data, body, MIN(size, RING_RECORD_MAX));
			ring_commit(&client.area->requests, record, size);
		}
	}
	file = shared_from_bytes("body", body, size);
	message.body_size = size;
	message.fd_count = input_size(
		input, number == CALL_WRITE || number == CALL_CM_COMMAND ? 2 : 1, MESSAGE_MAX_FDS);
	message.fds[0] = message.fd_count == 2 ? file : client.answers[1];
	message.fds[1] = client.answers[1];
	message_send(client.lines[line], &message);
	close(file);
}

static void ask_netlink(unsigned choice, struct input *input)
{
	struct {
		struct nlmsghdr header;
		struct {
			struct nlattr header;
			uint32_t value;
		} attributes[2];
	} request = { { sizeof(request),
		        client.netlink.protocol == NETLINK_RDMA
		                ? RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, choice % 32)
		                : choice % 32,
		        choice & 32 ? NLM_F_DUMP : NLM_F_ACK },
		      { { { 8, RDMA_NLDEV_ATTR_DEV_INDEX }, 0 },
		        { { 8, RDMA_NLDEV_ATTR_PORT_INDEX }, 1 } } };

	input_spoil(input, &request, sizeof(request));
	send(client.lines[NETLINK], &request, input_size(input, sizeof(request), sizeof(request)),
	     MSG_DONTWAIT);
}

static void reopen(const struct server *server, unsigned line, struct input *input)
{
	static const uint32_t calls[LINES] = { CALL_OPEN_UMAD, CALL_OPEN_VERBS, CALL_OPEN_NETLINK,
		                               CALL_CAPTURE, CALL_OPEN_CM };
	struct message first = {
		calls[line] ?: input_take(input, 1) % (CALL_ANSWER + 2),
		(int32_t)input_size(input, line == NETLINK || line == CM ? 0 : client.port, 64)
	};

	if (line == NETLINK) {
		client.netlink.protocol = input_take(input, 1) % 2 ? NETLINK_ROUTE : NETLINK_RDMA;
		first.body = &client.netlink;
		first.body_size = sizeof(client.netlink);
	}
	if (client.lines[line])
		close(client.lines[line]);
	client.lines[line] = socket_connect(server->folder->path);
	message_send(client.lines[line], &first);
}

static void take_step(const struct server *server, struct input *input)
{
	unsigned action = input_take(input, 1) % 16, choice = input_take(input, 1);

	if (action < 3)
		call(UMAD, 0, choice, input);
	else if (action < 6)
		call(UMAD, CALL_REGISTER + input_take(input, 1) % 6, choice, input);
	else if (action < 9)
		call(VERBS, CALL_JOIN + input_take(input, 1) % 5, choice, input);
	else if (action == 9)
		call(CM, CALL_CM_COMMAND, choice, input);
	else if (action == 10)
		call(choice % LINES, input_take(input, 1) % (CALL_ANSWER + 2), choice / LINES,
		     input);
	else if (action == 11)
		ask_netlink(choice, input);
	else if (action == 12)
		reopen(server, choice % LINES, input);
	else if (action == 13)
		client.now_ns += choice * choice * NS_PER_MS;
	else if (client.area && action == 14)
		input_spoil(input, client.area, offsetof(struct umad_area, unfinished));
	else if (client.area)
		input_spoil(input,
		            ring_record_at(&client.area->requests, &client.area->request_storage,
		                           client.area->requests.tail),
		            CACHE_LINE);
}

static void take_answers(int fd)
{
	struct message answer;
	size_t size;

	while (!message_receive(fd, &answer, nullptr, MSG_DONTWAIT)) {
		if (answer.fd_count == 1 && shared_size(answer.fds[0]) == sizeof(*client.area)) {
			if (client.area)
				munmap(client.area, sizeof(*client.area));
			shared_map(answer.fds[0], SHARED_WRITE, (void **)&client.area, &size);
		}
		message_close_fds(&answer);
	}
}

static void on_turn(evutil_socket_t fd, short, void *context)
{
	struct server *server = context;

	if (++client.turns % TURNS_PER_STEP)
		return;
	take_answers(fd);
	for (unsigned line = 0; line < LINES; line++)
		take_answers(client.lines[line]);
	if (client.input.size && client.turns < MAX_STEPS * TURNS_PER_STEP)
		take_step(server, &client.input);
	else if (!server->busy_clients)
		server->stopping = true;
	/* Nothing that a program has left in a ring may keep the server spinning. */
	assert(client.turns < MAX_STEPS * TURNS_PER_STEP + TURNS_TO_REST);
}

static void start(struct management *management)
{
	struct server *server = container_of(management, struct server, emulator.management);

	builtin_manager.start(management);
	for (unsigned line = 0; line < LINES; line++)
		reopen(server, line, &(struct input){});
	/* This socket sends nothing, so it is writable in every turn. */
	client.turn = event_new(server->events, client.answers[0], EV_WRITE | EV_PERSIST, on_turn,
	                        server);
	event_add(client.turn, nullptr);
}

static void stop(struct management *management)
{
	event_free(client.turn);
	builtin_manager.stop(management);
}

static bool on_ready(const struct server_options *options, const char *)
{
	return options;
}

static uint64_t read_time(void)
{
	return client.now_ns;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct manager_kind manager = { "fuzz", start, stop };
	char *name = format("fuzz-%d", getpid());
	struct server_options options = { name,
		                          "fattree:4,radix=4",
		                          { &manager },
		                          &(struct activity){},
		                          .starter_fd = -1,
		                          .on_ready = on_ready };
	struct topo_options devices = { .profile = profile_by_name(size % 2 ? "mlx5" : "hfi1"),
		                        .with_roce = size % 4 == 3 };
	struct fabric fabric;
	struct folder folder;
	struct error error;

	signal(SIGPIPE, SIG_IGN); /* as the command does */
	client = (struct client){ { bytes, size }, .now_ns = NS_PER_S };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, client.answers) ||
	    !topo_load(&fabric, options.topology, &devices, &error) ||
	    !folder_claim(&folder, name, &error))
		abort();
	fabric_image(&fabric)->started_ns = client.now_ns;
	fabric.read_clock = read_time;
	client.port = port_index(&fabric, lookup_port(&fabric, "host1", &error) ?: fabric.ports);
	if (!server_run(&fabric, &folder, &options, &error))
		abort();
	for (unsigned line = 0; line < LINES; line++)
		close(client.lines[line]);
	close(client.answers[0]);
	close(client.answers[1]);
	if (client.area)
		munmap(client.area, sizeof(*client.area));
	folder_release(&folder);
	fabric_close(&fabric);
	free(name);
	return 0;
}
