/* A MAD travels across the fabric, into the device there and, if that answers, back. */
#pragma once

#include "net/walk.h"

enum carry_result {
	CARRY_ARRIVED,      /* `packet`, perhaps a response, is for a program at `walk->port`. */
	CARRY_CONSUMED,     /* A device took it. */
	CARRY_DROPPED,      /* `walk->drop` says why. */
	CARRY_REFUSED,      /* A driver dropped it so, but a program at `walk->port` may take it. */
	CARRY_NEEDS_WRITER, /* A reader cannot carry this one. */
	CARRY_LATE,         /* `packet` is a slow device's response, yet to be sent. */
};

/*
 * It sends from `walk->port`; a local SMP goes straight to that port's own device. The payload
 * needs room for any response. A reader changes nothing; the caller counts the path and the drop.
 */
enum carry_result mad_carry(struct walk *walk, struct packet *packet, bool is_local);

/* It tallies the MAD's path, and the times that it looped back. Any process may call it. */
void mad_commit(struct walk *walk);

/* It addresses a packet that has arrived at `walk->port` back to its sender. */
void packet_reverse(const struct walk *walk, struct packet *packet);
