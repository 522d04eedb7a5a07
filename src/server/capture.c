/*
 * Captures are pcap streams. The format is two fixed headers; libpcap would add D-Bus and systemd
 * to the start of every command.
 */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>
#include <zlib.h>

#include "base/shared.h"
#include "server/connection.h"
#include "wire/smp.h"

/* A slow receiver may fall this many bytes behind before it loses packets. */
#define BACKLOG_MAX (256 << 20)

#define PCAP_MAGIC_NS      0xa1b23c4d
#define PCAP_ETHERNET      1
#define PCAP_ERF           197
#define ERF_INFINIBAND     21
#define ERF_OPA_SNOOP      28
#define ERF_OPA_9B         29
#define ERF_VARYING_LENGTH 4
#define ERF_HEADER_BYTES   16

#define SNOOP_HEADER_BYTES 16
#define SNOOP_IS_BYPASS    BIT(28)

#define VCRC_POLYNOMIAL 0xd008 /* This is 0x100b, with its bits in the order of sending. */
#define VCRC_STRIDE     16

struct capture {
	bool is_ethernet; /* A file holds only one kind of link. */
	struct capture *next;
	struct connection *connection;
	struct bufferevent *stream;
	const struct port *port; /* null stands for all ports. */
	uint32_t lost;
};

static void put_little(uint8_t *bytes, unsigned count, uint64_t value)
{
	for (unsigned i = 0; i < count; i++)
		bytes[i] = (uint8_t)(value >> 8 * i);
}

/* Whatever a switch or router may change counts as ones: with a GRH, the whole LRH. */
static uint32_t invariant_crc(const uint8_t *wire, struct frame_parts parts, bool is_ethernet)
{
	uint8_t masked[8 + FRAME_MAX_BYTES], *network = masked + 8;
	uint8_t *transport = network + (parts.transport - parts.network);

	memset(masked, 0xff, 8);
	memcpy(network, wire + parts.network, parts.icrc - parts.network);
	if (transport > network && *network >> 4 == 4) {
		network[1] = network[8] = network[10] = network[11] = 0xff;
	} else if (transport > network) {
		network[0] |= 0x0f;
		network[1] = network[2] = network[3] = network[7] = 0xff;
	} else {
		memcpy(masked, wire, 8);
		masked[0] |= 0xf0;
	}
	if (is_ethernet)
		transport[-1] = transport[-2] = 0xff;
	transport[4] = 0xff;
	return crc32(0, masked, 8 + parts.icrc - parts.network);
}

/* It has the remainder of each byte with 0, 1 and more bytes of zeros behind it. */
static uint16_t remainders[VCRC_STRIDE][256];

static void find_remainders(void)
{
	for (unsigned byte = 0; byte < 256; byte++) {
		uint16_t remainder = byte;

		for (unsigned bit = 0; bit < 8 * VCRC_STRIDE; bit++) {
			remainder = remainder >> 1 ^ (remainder & 1 ? VCRC_POLYNOMIAL : 0);
			remainders[bit / 8][byte] = remainder;
		}
	}
}

/* The bytes of a stride do not wait for each other, as they would one at a time. */
static uint16_t variant_crc(const uint8_t *wire, unsigned size)
{
	uint16_t crc = 0xffff;

	for (; size >= VCRC_STRIDE; size -= VCRC_STRIDE, wire += VCRC_STRIDE) {
		uint16_t rest = 0;

#pragma GCC unroll 16
		for (unsigned i = 2; i < VCRC_STRIDE; i++)
			rest ^= remainders[VCRC_STRIDE - 1 - i][wire[i]];
		crc = rest ^ remainders[VCRC_STRIDE - 1][wire[0] ^ (crc & 0xff)] ^
		      remainders[VCRC_STRIDE - 2][wire[1] ^ crc >> 8];
	}
	while (size--)
		crc = crc >> 8 ^ remainders[0][(crc ^ *wire++) & 0xff];
	return ~crc;
}

/* The walk leaves a directed route as it ends up; this is how it stood on its `link`-th link. */
static void rewind_route(uint8_t *smp, unsigned link)
{
	struct directed_route route = smp_route(smp);

	if (link <= route.hop_count)
		*route.hop_pointer = route.returning ? route.hop_count + 1 - link : link;
}

/*
 * Wireshark knows 16B packets only inside the header of the driver's own captures, which for one
 * that leaves is 8 bytes of zeros and a control word. This returns where that header starts.
 */
static uint8_t *wrap_16b(uint8_t *wire, unsigned *size)
{
	wire[(*size)++] = 0; /* This byte is the tail. */
	put_little(memset(wire - SNOOP_HEADER_BYTES, 0, 8) + 8, 8,
	           SNOOP_IS_BYPASS | (*size + 8) / 4);
	*size += SNOOP_HEADER_BYTES;
	return wire - SNOOP_HEADER_BYTES;
}

/* It returns where the record starts. */
static uint8_t *wrap_in_erf(const struct packet *packet, struct timespec now, uint8_t *wire,
                            unsigned *size)
{
	unsigned type = packet_is_16b(packet)             ? ERF_OPA_SNOOP
	                : packet->layer == LINK_OMNI_PATH ? ERF_OPA_9B
	                                                  : ERF_INFINIBAND;
	uint8_t *header;

	if (type == ERF_OPA_SNOOP)
		wire = wrap_16b(wire, size);
	if (type == ERF_INFINIBAND) {
		put_little(wire + *size, 2, variant_crc(wire, *size));
		*size += 2;
	}
	header = wire - ERF_HEADER_BYTES;
	put_little(header, 8,
	           (uint64_t)now.tv_sec << 32 | ((uint64_t)now.tv_nsec << 32) / NS_PER_S);
	bytes_put(header + 8, 2, type << 8 | ERF_VARYING_LENGTH);
	bytes_put(header + 10, 6, (uint64_t)(ERF_HEADER_BYTES + *size) << 32 | *size);
	*size += ERF_HEADER_BYTES;
	return header;
}

static void write_record(struct capture *capture, const struct frame *frame, unsigned vl,
                         unsigned link)
{
	struct evbuffer *output = bufferevent_get_output(capture->stream);
	uint8_t record[ERF_HEADER_BYTES + SNOOP_HEADER_BYTES + FRAME_MAX_BYTES];
	uint8_t *wire = record + ERF_HEADER_BYTES + SNOOP_HEADER_BYTES;
	const struct packet *packet = &frame->packet;
	struct frame_parts parts = frame_encode(frame, vl, wire);
	unsigned size = parts.icrc + CRC_BYTES;
	struct timespec now;

	if ((packet->layer == LINK_ETHERNET) != capture->is_ethernet)
		return;
	if (evbuffer_get_length(output) > BACKLOG_MAX) {
		capture->lost++;
		return;
	}
	if (packet_is_smp(packet) && mad_is_directed(packet->payload))
		rewind_route(wire + parts.payload, link);
	put_little(wire + parts.icrc, CRC_BYTES, invariant_crc(wire, parts, capture->is_ethernet));
	clock_gettime(CLOCK_REALTIME, &now);
	if (!capture->is_ethernet)
		wire = wrap_in_erf(packet, now, wire, &size);
	evbuffer_add(output, (uint32_t[]){ now.tv_sec, now.tv_nsec, size, size }, 16);
	evbuffer_add(output, wire, size);
}

/* Each capture gets a packet once: at the port that it watches, or else on the first link. */
static void witness(struct tap *tap, const struct walk *walk, unsigned first,
                    const struct frame *frame)
{
	struct server *server = container_of(tap, struct server, tap);
	const struct fabric *fabric = server->fabric;
	struct capture *capture;

	LL_FOREACH(server->captures, capture) {
		unsigned link = 0;

		for (unsigned i = first; i < walk->path.count; i++) {
			const struct port *port = &fabric->ports[walk->path.hops[i].port];

			if (!port->number)
				continue;
			link++;
			if (capture->port ? port == capture->port ||
			                            port_peer(fabric, port) == capture->port
			                  : !lid_is_multicast(frame->packet.dlid) ||
			                            !port_is_external(fabric, port)) {
				write_record(capture, frame,
				             port_layer(port)->has_scs ? walk->path.hops[i].tag
				                                       : walk->path.hops[i].vl,
				             link);
				break;
			}
		}
	}
}

/* Programs are told of one port, so that packets which pass elsewhere keep their speed. */
static void announce(struct server *server)
{
	struct fabric *fabric = server->fabric;
	const struct port *only = server->captures ? server->captures->port : nullptr;
	const struct capture *capture;

	LL_FOREACH(server->captures, capture)
		only = capture->port == only ? only : nullptr;
	fabric_image(fabric)->captured_port = only ? port_index(fabric, only) : NONE;
	fabric_image(fabric)->is_captured = server->captures;
	server->tap.witness = witness;
	fabric->tap = server->captures ? &server->tap : nullptr;
}

static void on_close(struct connection *connection)
{
	struct server *server = connection->server;

	LL_DELETE(server->captures, connection->capture);
	announce(server);
	bufferevent_free(connection->capture->stream);
	free(connection->capture);
}

/* What the receiver has yet to take is handed over in one piece, so that nobody waits for it. */
static void finish(struct capture *capture)
{
	struct evbuffer *output = bufferevent_get_output(capture->stream);
	int rest = shared_from_bytes("fauxfab-capture", evbuffer_pullup(output, -1),
	                             evbuffer_get_length(output));

	answer(capture->connection->fd, rest < 0 ? rest : (int32_t)MIN(capture->lost, INT32_MAX),
	       rest);
	if (rest >= 0)
		close(rest);
	connection_close(capture->connection);
}

/* Any message asks for the end. */
static void on_readable(struct connection *connection)
{
	if (recv(connection->fd, &(char){ 0 }, 1, MSG_DONTWAIT) <= 0) {
		connection_close(connection);
		return;
	}
	connections_drain(connection->server);
	finish(connection->capture);
}

void captures_finish(struct server *server)
{
	struct capture *capture, *next;

	if (server->captures)
		connections_drain(server);
	LL_FOREACH_SAFE(server->captures, capture, next)
		finish(capture);
}

void capture_open(struct connection *connection, uint32_t port)
{
	struct server *server = connection->server;
	struct fabric *fabric = server->fabric;
	bool is_ethernet =
		fabric->ports[port < fabric->size.ports ? port : 0].layer == LINK_ETHERNET;
	const struct {
		uint32_t magic;
		uint16_t major, minor;
		uint32_t unused[2], most_bytes, link;
	} header = { PCAP_MAGIC_NS, 2, 4, {}, UINT16_MAX, is_ethernet ? PCAP_ETHERNET : PCAP_ERF };
	struct capture *capture;
	int ends[2];

	if ((port != NONE && port >= fabric->size.ports) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		answer(connection->fd, -EINVAL, -1);
		return;
	}
	evutil_make_socket_nonblocking(ends[0]);
	capture = connection->capture = NEW(struct capture, 1);
	*capture = (struct capture){
		.connection = connection,
		.stream = bufferevent_socket_new(server->events, ends[0], BEV_OPT_CLOSE_ON_FREE),
		.port = port == NONE ? nullptr : &fabric->ports[port],
		.is_ethernet = is_ethernet,
	};
	bufferevent_set_max_single_write(capture->stream, BACKLOG_MAX);
	bufferevent_write(capture->stream, &header, sizeof(header));
	connection->on_readable = on_readable;
	connection->on_close = on_close;
	LL_PREPEND(server->captures, capture);
	find_remainders();
	announce(server);
	answer(connection->fd, 0, ends[1]);
	close(ends[1]);
}
