/* A MAD's whole journey: across the fabric, into the device there and, if that answers, back. */
#pragma once

#include "net/walk.h"

enum carry_result {
	CARRY_ARRIVED,  /* `packet`, perhaps a response by now, is for a program at `walk->port` */
	CARRY_CONSUMED, /* a device took it */
	CARRY_DROPPED,  /* see `walk->drop` */
	CARRY_NEEDS_WRITER, /* a reader cannot do this one */
	CARRY_LATE,         /* `packet` is the response of a slow device, and is yet to be sent */
};

/*
 * Sends from `walk->port`. A local SMP goes straight to that port's own device. The payload needs
 * room for any response. A reader changes nothing; the path and the drop are the caller's to
 * count.
 */
enum carry_result mad_carry(struct walk *walk, struct packet *packet, bool is_local);

/* Addresses a packet that has arrived at `walk->port` back to its sender. */
void packet_reverse(const struct walk *walk, struct packet *packet);
