/* An hns adapter counts packets by their transport and direction. */
#pragma once

#include "model/counters/counter_list.h"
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
