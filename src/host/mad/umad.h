/*
 * The rules of the kernel's umad interface that a program's own process and the server both apply.
 */
#pragma once

#include "ipc/umad_area.h"
#include "net/walk.h"

/* The longest message that RMPP sends or reassembles. */
#define UMAD_MAX_MESSAGE (UINT32_C(1) << 30)

/* What a program wrote. */
struct umad_write {
	struct ib_user_mad_hdr header;
	const uint8_t *mad;
	size_t length;
	/* From umad_check(). */
	struct umad_agent agent;
	enum dialect dialect;
	bool is_segmented; /* the kernel's RMPP sends it */
	bool is_local;     /* a directed SMP that never reaches the link */
};

/* Judges a write as the kernel does, but for duplicates. Returns 0 or -errno. */
int umad_check(const struct fabric *fabric, const struct port *port,
               const struct umad_agent agents[UMAD_MAX_AGENTS], struct umad_write *write);

/*
 * Copies the MAD as it will be sent, with the agent's part of the TID and zeros up to InfiniBand's
 * size. Returns its length on the wire, unless it is segmented.
 */
uint32_t umad_stamp(const struct umad_write *write, uint8_t *mad);

/* The headers of a packet sent from `port` by an agent of queue pair `qp`. */
void umad_address(const struct fabric *fabric, const struct port *port, unsigned qp,
                  const struct ib_user_mad_hdr *header, struct packet *packet);

/* The header for a packet that has arrived. Its `length` is the MAD's alone, as in a ring. */
void umad_describe(const struct walk *walk, struct packet *packet, struct ib_user_mad_hdr *header);

/*
 * Tries to answer a write in the caller, without changing the image. On success the links are
 * tallied, `answer` has a header and a MAD, and the MAD's length is returned; otherwise 0.
 */
uint32_t umad_answer(const struct fabric *fabric, const struct port *port,
                     const struct umad_write *write, struct walk *walk, uint8_t *answer);
