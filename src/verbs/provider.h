/* rdma-core's rxe provider expects these layouts, parts of which headers before Linux 5.16 lack. */
#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_rxe.h>
#include <string.h>

#include "base/util.h"

struct queue_header {
	uint32_t entry_shift, mask;
	alignas(128) uint32_t head;
	alignas(128) uint32_t tail;
	alignas(128) uint8_t entries[];
};

struct ah_driver_response {
	uint32_t number, unused;
};

/* A datagram's request names its address handle in the word after the P_Key index's word. */
static inline uint32_t request_ah_number(const struct rxe_send_wqe *request)
{
	uint32_t number;

	memcpy(&number,
	       (const uint8_t *)request + offsetof(struct rxe_send_wqe, wr.wr.ud.pkey_index) +
	               sizeof(number),
	       sizeof(number));
	return number;
}

/* A request to flush has this in the place of the others' targets. Its length is in `dma`. */
struct flush_request {
	uint64_t address;
	uint32_t unused, rkey;
	uint8_t types, level;
};
