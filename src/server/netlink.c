#include "server/netlink.h"

#include <errno.h>
#include <event2/buffer.h>
#include <linux/rtnetlink.h>
#include <utlist.h>

#include "host/net/netlink.h"

struct nlmsghdr *netlink_reply_start(struct netlink_buffer *buffer,
                                     const struct netlink_request *request, unsigned type)
{
	struct nlmsghdr *reply = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(*buffer)));

	reply->nlmsg_type = type;
	reply->nlmsg_flags = request->is_dump && type != NLMSG_ERROR ? NLM_F_MULTI : 0;
	if (request->header) {
		reply->nlmsg_seq = request->header->nlmsg_seq;
		reply->nlmsg_pid =
			request->header->nlmsg_pid ?: request->connection->netlink.port_id;
	}
	return reply;
}

/* No more requests are read until the program has taken these. */
static void send_backlog(evutil_socket_t, short, void *context)
{
	struct connection *connection = context;
	struct evbuffer *backlog = connection->netlink.backlog;
	uint32_t size;

	while (evbuffer_copyout(backlog, &size, sizeof(size)) > 0) {
		if (send(connection->fd, evbuffer_pullup(backlog, size), size,
		         MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
		    errno == EAGAIN) {
			event_del(connection->readable);
			event_add(connection->netlink.writable, nullptr);
			return;
		}
		evbuffer_drain(backlog, size);
	}
	event_add(connection->readable, nullptr);
}

/* As in Linux, a dump is never cut, but news is lost on a program that does not read. */
void netlink_reply_send(const struct netlink_request *request, const struct nlmsghdr *reply)
{
	if (request->header)
		evbuffer_add(request->connection->netlink.backlog, reply, reply->nlmsg_len);
	else
		send(request->connection->fd, reply, reply->nlmsg_len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void serve(const struct connection *connection, const struct nlmsghdr *header)
{
	struct netlink_request request = { connection, header, header->nlmsg_flags & NLM_F_DUMP };
	int result = connection->netlink.protocol == NETLINK_RDMA ? rdma_netlink_serve(&request)
	                                                          : route_netlink_serve(&request);
	struct netlink_buffer buffer;
	struct nlmsghdr *last;

	if (!result && !request.is_dump && !(header->nlmsg_flags & NLM_F_ACK))
		return;
	last = netlink_reply_start(&buffer, &request,
	                           request.is_dump && !result ? NLMSG_DONE : NLMSG_ERROR);
	if (last->nlmsg_type == NLMSG_DONE) {
		mnl_nlmsg_put_extra_header(last, sizeof(result));
	} else {
		last->nlmsg_flags |= NLM_F_CAPPED;
		*(struct nlmsgerr *)mnl_nlmsg_put_extra_header(last, sizeof(struct nlmsgerr)) =
			(struct nlmsgerr){ result, *header };
	}
	netlink_reply_send(&request, last);
}

static void on_close(struct connection *connection)
{
	if (connection->netlink.is_listening)
		LL_DELETE2(connection->server->link_listeners, connection, netlink.next_listener);
	event_free(connection->netlink.writable);
	evbuffer_free(connection->netlink.backlog);
}

static void join(struct connection *connection, uint32_t groups)
{
	if (connection->netlink.protocol != NETLINK_ROUTE || !(groups & RTMGRP_LINK) ||
	    connection->netlink.is_listening)
		return;
	connection->netlink.is_listening = true;
	LL_PREPEND2(connection->server->link_listeners, connection, netlink.next_listener);
}

static void on_readable(struct connection *connection)
{
	struct netlink_buffer buffer;
	int size = (int)recv(connection->fd, &buffer, sizeof(buffer), MSG_DONTWAIT);

	if (!size || (size < 0 && errno != EAGAIN)) {
		connection_close(connection);
		return;
	}
	/* mnl_nlmsg_ok() would take a length beyond INT_MAX for a short one. */
	for (const struct nlmsghdr *header = (struct nlmsghdr *)&buffer;
	     mnl_nlmsg_ok(header, size) && header->nlmsg_len <= (unsigned)size;
	     header = mnl_nlmsg_next(header, &size)) {
		if (header->nlmsg_type == NETLINK_JOIN)
			join(connection, header->nlmsg_seq);
		else
			serve(connection, header);
	}
	send_backlog(connection->fd, EV_WRITE, connection);
}

void netlink_open(struct connection *connection, const struct message *call)
{
	struct netlink_opening opening = {};

	memcpy(&opening, call->body, MIN(call->body_size, sizeof(opening)));
	connection->netlink.protocol = opening.protocol;
	connection->netlink.port_id = opening.port_id;
	connection->netlink.backlog = evbuffer_new();
	connection->netlink.writable = event_new(connection->server->events, connection->fd,
	                                         EV_WRITE, send_backlog, connection);
	connection->on_readable = on_readable;
	connection->on_close = on_close;
	answer(connection->fd, 0, -1);
}
