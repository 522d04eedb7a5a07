/* A program's own process and the server both apply these rules of the kernel's umad interface. */
#pragma once

#include "ipc/umad_area.h"
#include "net/walk.h"

/* This is the longest message that RMPP sends or reassembles. */
#define UMAD_MAX_MESSAGE (UINT32_C(1) << 30)

/* A program wrote the first three members, and umad_check() fills in the rest. */
struct umad_write {
	struct ib_user_mad_hdr header;
	const uint8_t *mad;
	size_t length;
	struct umad_agent agent;
	enum dialect dialect;
	bool is_segmented; /* The kernel's RMPP sends it. */
	bool is_local;     /* It is a directed SMP that never reaches the link. */
};

/* It judges a write as the kernel does, but for duplicates, and returns 0 or -errno. */
int umad_check(const struct fabric *fabric, const struct port *port,
               const struct umad_agent agents[UMAD_MAX_AGENTS], struct umad_write *write);

/*
 * It copies the MAD as it will be sent, with the agent's part of the TID and zeros up to
 * InfiniBand's size. It returns the length on the wire, unless the MAD is segmented.
 */
uint32_t umad_stamp(const struct umad_write *write, uint8_t *mad);

/* It fills in the headers of a packet sent from `port` by an agent of queue pair `qp`. */
void umad_address(const struct fabric *fabric, const struct port *port, unsigned qp,
                  const struct ib_user_mad_hdr *header, struct packet *packet);

/* It fills in the header for an arrived packet. Its `length` is the MAD's alone, as in a ring. */
void umad_describe(const struct walk *walk, struct packet *packet, struct ib_user_mad_hdr *header);

/*
 * It tries to answer a write in the caller, without changing the image. On success it tallies the
 * links, puts a header and a MAD in `answer` and returns the MAD's length; otherwise it returns 0.
 */
uint32_t umad_answer(const struct fabric *fabric, const struct port *port,
                     const struct umad_write *write, struct walk *walk, uint8_t *answer);
