/*
 * Any commands, work requests and packets for a context whose queue pairs talk to themselves. It
 * has no server, no thread and no real clock, so that an input always has the same course.
 */
#include <assert.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "fuzz/input.h"
#include "manager/manager.h"
#include "model/query/lookup.h"
#include "topo/topo.h"
#include "verbs/command.h"
#include "verbs/peer.h"

#define MAX_STEPS         128
#define LID               1
#define SLOT              1
#define KEY               (MR << 8)
#define QP_NUMBER(handle) (SLOT << QP_INDEX_BITS | ((handle) - RC + 1))

enum handle_number {
	PD = 1,
	CQ,
	MR,
	AH,
	SRQ,
	RC,
	UC,
	UD,
	WINDOW_1,
	WINDOW_2
};

static alignas(1 << 16) uint8_t memory[1 << 16];
static uint64_t now_ns;

/* clang-format off */
#define DO(id, stem, ...) \
	{ IB_USER_VERBS_CMD_##id, sizeof(struct ib_uverbs_##stem), &(struct ib_uverbs_##stem){ __VA_ARGS__ } }
#define MOVE(qp, state, mask) \
	DO(MODIFY_QP, modify_qp, .qp_handle = qp, .qp_state = IBV_QPS_##state, \
	   .attr_mask = IBV_QP_STATE | (mask), .dest = { .dlid = LID, .port_num = 1 }, .port_num = 1, \
	   .dest_qp_num = QP_NUMBER(qp), .path_mtu = IBV_MTU_256, .qp_access_flags = 15, .timeout = 1, \
	   .retry_cnt = 2, .rnr_retry = 2, .max_rd_atomic = 2, .max_dest_rd_atomic = 2)
#define CONNECT(qp, to_init, to_rtr, to_rts) \
	DO(CREATE_QP, create_qp, .pd_handle = PD, .send_cq_handle = CQ, .recv_cq_handle = CQ, \
	   .srq_handle = SRQ, .is_srq = qp == UC, .qp_type = IBV_QPT_##qp, .max_send_wr = 7, \
	   .max_recv_wr = 7, .max_send_sge = 2, .max_recv_sge = 2), \
	MOVE(qp, INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | (to_init)), MOVE(qp, RTR, to_rtr), \
	MOVE(qp, RTS, IBV_QP_SQ_PSN | (to_rts))
#define PATH (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)

/* Valid commands. Every run starts with those before the first query. */
static const struct command {
	uint32_t number, size;
	const void *request;
} commands[] = {
	DO(GET_CONTEXT, get_context, 0), DO(ALLOC_PD, alloc_pd, 0),
	DO(CREATE_COMP_CHANNEL, create_comp_channel, 0), DO(CREATE_CQ, create_cq, .cqe = 31),
	DO(REG_MR, reg_mr, .length = sizeof(memory), .pd_handle = PD, .access_flags = 31),
	DO(CREATE_AH, create_ah, .pd_handle = PD, .attr = { .dlid = LID, .port_num = 1 }),
	DO(CREATE_SRQ, create_srq, .pd_handle = PD, .max_wr = 7, .max_sge = 2),
	CONNECT(RC, IBV_QP_ACCESS_FLAGS, PATH | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
	CONNECT(UC, IBV_QP_ACCESS_FLAGS, PATH, 0), CONNECT(UD, IBV_QP_QKEY, 0, 0),
	DO(ALLOC_MW, alloc_mw, .pd_handle = PD, .mw_type = IBV_MW_TYPE_1),
	DO(ALLOC_MW, alloc_mw, .pd_handle = PD, .mw_type = IBV_MW_TYPE_2),
	DO(QUERY_DEVICE, query_device, 0), DO(QUERY_PORT, query_port, .port_num = 1),
	DO(QUERY_QP, query_qp, .qp_handle = RC), DO(QUERY_SRQ, query_srq, .srq_handle = SRQ),
	MOVE(RC, SQD, 0), MOVE(RC, RTS, 0), MOVE(RC, ERR, 0), MOVE(RC, RESET, 0),
	DO(REQ_NOTIFY_CQ, req_notify_cq, CQ),
	DO(RESIZE_CQ, resize_cq, .cq_handle = CQ, .cqe = 3), DO(MODIFY_SRQ, modify_srq, SRQ, 3, 3, 1),
	DO(ATTACH_MCAST, attach_mcast, { 0xff }, UD, 0xc000),
	DO(DETACH_MCAST, detach_mcast, { 0xff }, UD, 0xc000),
	DO(DESTROY_QP, destroy_qp, .qp_handle = UC), DO(DESTROY_SRQ, destroy_srq, .srq_handle = SRQ),
	DO(DESTROY_CQ, destroy_cq, .cq_handle = CQ), DO(DESTROY_AH, destroy_ah, AH),
	DO(DEALLOC_MW, dealloc_mw, WINDOW_1), DO(DEALLOC_MW, dealloc_mw, WINDOW_2),
	DO(DEREG_MR, dereg_mr, MR), DO(DEALLOC_PD, dealloc_pd, PD),
};

#define ASKS(id, stem, more) [IB_USER_VERBS_CMD_##id] = true,
#define TELLS(id, stem, more)
static const bool has_response[256] = { COMMANDS(ASKS, TELLS) };
/* clang-format on */

/* Stands in for libc's. libFuzzer reads another clock. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = timespec_from_ns(now_ns);
	return clock == CLOCK_MONOTONIC ? 0 : (int)syscall(SYS_clock_gettime, clock, time);
}

/* A wild address or descriptor is the program's own fault, so each is replaced afterwards. */
static ssize_t run(struct context *context, const struct command *command, struct input *input)
{
	uint64_t response[32];
	struct {
		struct ib_uverbs_cmd_hdr header;
		union {
			uint64_t words[31];
			struct ib_uverbs_reg_mr region;
		};
	} write = { { command->number, sizeof(write) / 4, sizeof(response) / 4 } };
	struct ib_uverbs_reg_mr *region = &write.region;

	memcpy(write.words, command->request, command->size);
	input_spoil(input, &write, sizeof(write.header) + command->size);
	write.header.command &= ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	if (has_response[write.header.command % ARRAY_SIZE(has_response)])
		write.words[0] = (uintptr_t)response;
	if (write.header.command == IB_USER_VERBS_CMD_MODIFY_SRQ)
		write.words[sizeof(struct ib_uverbs_modify_srq) / 8] = (uintptr_t)response;
	if (write.header.command == IB_USER_VERBS_CMD_REG_MR) {
		region->start %= sizeof(memory);
		region->length = MIN(region->length, sizeof(memory) - region->start);
		region->hca_va += region->start;
		region->start += (uintptr_t)memory;
	}
	if (write.header.command == IB_USER_VERBS_CMD_CREATE_CQ)
		((struct ib_uverbs_create_cq *)write.words)->comp_channel =
			context->channels->reader.number;
	return context_command(context, &write, input_size(input, sizeof(write), sizeof(write)));
}

static void run_extended(struct context *context, unsigned choice, struct input *input)
{
	uint64_t response[1024];
	struct {
		struct ib_uverbs_cmd_hdr plain;
		struct ib_uverbs_ex_cmd_hdr extended;
		struct ib_uverbs_ex_create_qp qp;
	} write = { { choice % 2 ? IB_USER_VERBS_EX_CMD_CREATE_QP
		                 : IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
		      .out_words = choice },
		    { .provider_out_words = 4 },
		    { 0, PD, CQ, CQ, .qp_type = IBV_QPT_RC } };

	input_spoil(input, &write, sizeof(write));
	write.plain.command |= IB_USER_VERBS_CMD_FLAG_EXTENDED;
	write.plain.out_words %= ARRAY_SIZE(response) / 2;
	write.extended.response = (uintptr_t)response;
	context_command(context, &write, input_size(input, sizeof(write), sizeof(write)));
}

static void post_send(struct context *context, struct qp *qp, struct input *input)
{
	uint64_t slot[256] = {};
	struct rxe_send_wqe *request = (struct rxe_send_wqe *)slot;
	uint32_t choice = input_take(input, 1),
		 length = input_size(input, 8 << choice / 32, sizeof(memory));
	uint32_t opcode = input_take(input, 1) % 12, window = (WINDOW_1 + choice % 2) << 8;

	request->wr = (struct rxe_send_wr){ .opcode = opcode < 10 ? opcode : opcode + 4,
		                            .send_flags = choice / 8 % 4,
		                            .ex.invalidate_rkey = window };
	request->wr.wr.atomic.rkey = request->wr.wr.rdma.rkey = choice & 4 ? window : KEY;
	if (opcode == IBV_WR_BIND_MW)
		request->wr.wr.mw =
			(typeof(request->wr.wr.mw)){ 0, length, KEY, window, window, 14 };
	if (qp->transport == TRANSPORT_UD) {
		request->wr.opcode |= IBV_WR_SEND;
		request->wr.wr.ud.remote_qpn = qp->number;
		request->wr.wr.ud.ah_num = AH;
	}
	request->dma.num_sge = 2;
	request->dma.sge[0] = request->dma.sge[1] = (struct rxe_sge){ 0, length / 2, KEY };
	input_spoil(input, request, sizeof(*request) + 2 * sizeof(struct rxe_sge));
	queue_push(&qp->sends, request, BIT(qp->sends.shift));
	run(context, &(struct command)DO(POST_SEND, post_send, .qp_handle = qp->object.handle),
	    &(struct input){});
}

static void post_receive(struct queue *queue, struct input *input)
{
	uint64_t slot[256] = {};
	struct rxe_recv_wqe *request = (struct rxe_recv_wqe *)slot;

	request->dma.num_sge = 2;
	request->dma.sge[0] = request->dma.sge[1] = (struct rxe_sge){ 0, 1024, KEY };
	input_spoil(input, request, receive_request_size(2));
	queue_push(queue, request, BIT(queue->shift));
}

/* As the other end of a pipe could, which may be any program. */
static void spoil_packet(struct pipe *pipe, struct input *input)
{
	struct ring_record *record = ring_peek(&pipe->ring, &pipe->storage, &(uint32_t){ 0 });

	if (record)
		input_spoil(input, record->data, sizeof(struct delivery));
}

static void take_step(struct context *context, struct input *input)
{
	unsigned action = input_take(input, 1) % 16, choice = input_take(input, 1);
	struct qp *qp = object_find(context, OBJECT_QP, RC + choice % 5 % 3) ?: context->qps;

	if (action < 4 || !qp)
		run(context, &commands[choice % ARRAY_SIZE(commands)], input);
	else if (action < 8)
		post_send(context, qp, input);
	else if (action < 10)
		post_receive(qp->srq ? &qp->srq->queue : &qp->receives, input);
	else if (action < 12)
		spoil_packet(context->sources->pipe, input);
	else if (action == 12)
		now_ns += choice * NS_PER_MS;
	else if (action == 13)
		run_extended(context, choice, input);
	else if (action == 14)
		context_keep_pages(context, (uintptr_t)memory + choice % 16 * 4096,
		                   (uintptr_t)memory + sizeof(memory));
	if (action >= 11)
		context_poll(context);
}

/* What the server would do on the first packet. */
static void introduce_to_itself(struct context *context, struct context_address address)
{
	int file = memfd_create("pipe", 0);
	struct peer *target;

	if (ftruncate(file, sizeof(struct pipe)))
		abort();
	context->sources = peer_new((int[]){ dup(file), -1 });
	target = peer_new((int[]){ file, -1 });
	target->address = address;
	HASH_ADD_BYHASHVALUE(hh, context->targets, address, sizeof(address),
	                     address.node * 31 + address.slot, target);
}

static void exercise(const struct fabric *fabric, const struct port *port, struct input *input)
{
	int file = memfd_create("queues", 0), events[2];
	struct context *context;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, events))
		abort();
	context = context_open(fabric, port_node(fabric, port), -1, SLOT, events[0], file);
	context->events.writer = fd_ref_of(events[1]);
	context->has_thread = true; /* so that it starts none */
	introduce_to_itself(context, (struct context_address){ port->node, SLOT });
	for (unsigned i = 0; commands[i].number != IB_USER_VERBS_CMD_QUERY_DEVICE; i++)
		if (run(context, &commands[i], &(struct input){}) < 0)
			abort();
	for (unsigned step = 0; input->size && step < MAX_STEPS; step++)
		take_step(context, input);

	context->has_thread = false;
	for (const struct event_channel *channel = context->channels; channel;
	     channel = channel->next)
		close(channel->reader.number);
	context_close(context);
	close(events[0]);
	close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct topo_options options = { .profile = profile_by_name(size % 2 ? "mlx5" : "hfi1") };
	struct sim sim;
	struct manager *manager;
	struct fabric fabric;
	struct error error;
	const struct port *port;

	now_ns = NS_PER_S;
	if (!topo_load(&fabric, "fattree:4,radix=4", &options, &error) || fabric_serve(&fabric))
		abort();
	sim_init(&sim, &fabric);
	manager = manager_start(&sim, 1, &error);
	port = lookup_port(&fabric, "host1", &error);
	assert(manager && port_end(&fabric, port)->lid == LID);
	fabric_image(&fabric)->has_congestion_control = size & 2;
	exercise(&fabric, port, &(struct input){ bytes, size });
	manager_stop(manager);
	sim_free(&sim);
	fabric_close(&fabric);
	return 0;
}
