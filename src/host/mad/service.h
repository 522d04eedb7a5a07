/*
 * The service is the kernel's MAD layer for all hosts of a fabric at once: agents, transactions,
 * timeouts and RMPP. It runs in the writer and does no I/O. Sending only queues a packet, and
 * mad_service_flush() carries it, so nothing here is ever re-entered.
 */
#pragma once

#include "base/timer.h"
#include "host/mad/umad.h"

struct mad_agent;
struct mad_send;
struct queued_packet;
struct traps;

/* A taker is a part of the kernel that gets the MADs of a class, at every port. */
struct mad_taker {
	void (*take)(struct mad_taker *taker, const struct port *port,
	             const struct ib_user_mad_hdr *from, const uint8_t *mad);
};

struct mad_service {
	struct fabric *fabric;
	struct timer_queue *timers;
	struct timer_queue *trap_timers; /* A trap waits for the routes that its cause sets off. */
	struct traps *traps;
	struct mad_agent *agents_by_tid;
	struct mad_agent **agents_at; /* Each end port lists those that take requests. */
	uint32_t last_tid_high;
	struct queued_packet *queue;
	struct queued_packet *late; /* Slow nodes hold these responses back. */
	uint32_t late_count;
	struct mad_taker *connection_manager; /* It gives way to a program that claims its class. */
	/* This optional callback takes a MAD that has come for a program's own queue pair. */
	void (*pass_on)(struct mad_service *service, const struct walk *walk,
	                const struct packet *packet);
};

/* The owner of an open umad file embeds this struct, zeroed but for the callbacks. */
struct mad_file {
	/* It hands the program a MAD, whose length is in `header` unless that has a status. */
	void (*deliver)(struct mad_file *file, const struct ib_user_mad_hdr *header,
	                const uint8_t *mad, size_t length);
	/* This optional callback says that an accepted write is over, one way or another. */
	void (*finished)(struct mad_file *file, uint64_t tid);
	/* Programs may claim the same requests, and then get them. */
	bool gives_way;

	struct mad_service *service;
	const struct port *port;
	struct umad_agent senders[UMAD_MAX_AGENTS];
	struct mad_agent *agents[UMAD_MAX_AGENTS];
	struct mad_send *sends;
	size_t held_bytes; /* Unfinished sends and reassemblies hold these. */
};

void mad_service_init(struct mad_service *service, struct fabric *fabric,
                      struct timer_queue *timers, struct timer_queue *trap_timers);
/* Every file must be closed. */
void mad_service_free(struct mad_service *service);

void mad_service_flush(struct mad_service *service);

/* It queues a packet, with a copy of its payload. */
void mad_service_send(struct mad_service *service, const struct port *from,
                      const struct packet *packet);

/* It counts a packet that went no further, and raises any trap for it. */
void mad_service_drop(struct mad_service *service, struct drop drop, const struct packet *packet);

void mad_file_open(struct mad_file *file, struct mad_service *service, const struct port *port);
void mad_file_close(struct mad_file *file);

/* These return the agent's id or 0, or the -errno that the kernel would. */
int mad_file_register(struct mad_file *file, const struct ib_user_mad_reg_req2 *request);
int mad_file_unregister(struct mad_file *file, uint32_t id);
int mad_file_write(struct mad_file *file, struct umad_write *write);
