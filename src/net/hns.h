/* An hns adapter counts packets by their transport and direction. */
#pragma once

#include "net/walk.h"
#include "wire/frame.h"

static inline enum counter hns_packet_counter(enum transport transport, bool received)
{
	static const uint16_t of_received[] = {
		[TRANSPORT_RC] = CTR_HNS_RCV_RC,   [TRANSPORT_UC] = CTR_HNS_RCV_UC,
		[TRANSPORT_UD] = CTR_HNS_RCV_UD,   [TRANSPORT_CNP] = CTR_HNS_RCV_CNP,
		[TRANSPORT_XRC] = CTR_HNS_RCV_XRC,
	};

	return of_received[transport] + (received ? 0 : CTR_HNS_XMIT_RC - CTR_HNS_RCV_RC);
}

/* It counts one packet at both ends of its walk, or as an error if it could not even leave. */
static inline void hns_count_ends(const struct port *from, const struct walk *walk,
                                  enum transport transport, bool arrived)
{
	const struct fabric *fabric = walk->fabric;

	if (!port_has(fabric, from, TRAIT_HNS_COUNTERS))
		return;
	adapter_count(fabric, from,
	              arrived || walk->path.count ? hns_packet_counter(transport, false)
	                                          : CTR_HNS_XMIT_ERRORS);
	if (arrived)
		adapter_count(fabric, walk->port, hns_packet_counter(transport, true));
}
