/* The server binds its hosts' TCP and UDP sockets, and so knows which real port stands for which.
 */
#pragma once

#include "base/memory.h"
#include "host/net/socket.h"

struct port_claim {
	uint32_t host;
	struct binding binding; /* This has the port that the program asked for. */
	uint16_t real_port;
	bool is_v6_only;
	int watch; /* An epoll set forgets a socket once that is closed, and does not keep it open.
	            */
};

struct ports {
	struct fabric *fabric;
	ARRAY(struct port_claim) claims;
	size_t sweep_at; /* With so many claims, those of closed sockets are dropped. */
	uint16_t spares_taken;
};

/* It returns 0 or -errno. */
int ports_bind(struct ports *ports, uint32_t host, int fd, struct binding binding);
/* It returns the real port by which `host` reaches that binding, or -errno. */
int ports_find(struct ports *ports, uint32_t host, struct binding binding);
void ports_free(struct ports *ports);
