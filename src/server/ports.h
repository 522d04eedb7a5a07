/* The server binds its hosts' TCP and UDP sockets, and so knows what each real port stands for. */
#pragma once

#include "base/memory.h"
#include "host/net/socket.h"

struct port_claim {
	uint32_t host;
	struct binding binding; /* This has the port that the program asked for. */
	uint16_t real_port;
	bool is_v6_only;
	uint64_t inode; /* The claim lasts as long as this socket. It is 0 once that is known
	                   closed. */
};

#define PORT_WATCHES 64

struct ports {
	struct fabric *fabric;
	ARRAY(struct port_claim) claims;
	size_t sweep_at; /* With so many claims, those of closed sockets are dropped. */
	uint16_t spares_taken;
	/* An epoll set does not keep a socket open, and forgets it once it is closed. 0 is none. */
	int watches[PORT_WATCHES];
};

/* It returns 0 or -errno. */
int ports_bind(struct ports *ports, uint32_t host, int fd, struct binding binding);
/*
 * It returns the real port by which `host` reaches that binding, or -errno. A UDP socket may
 * connect before its peer is there, and then gives itself as `fd` to keep a port for that.
 * Otherwise `fd` is -1.
 */
int ports_find(struct ports *ports, uint32_t host, int fd, struct binding binding);
void ports_free(struct ports *ports);
