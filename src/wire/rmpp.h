/* The header of the reliable multi-packet protocol follows the common MAD header. */
#pragma once

#include "wire/mad.h"

#define RMPP_HEADER_END 36
#define RMPP_VERSION_1  1

/* These index the bytes of the header. */
enum {
	RMPP_VERSION = MAD_HEADER_SIZE,
	RMPP_TYPE,
	RMPP_FLAGS, /* The flags are the low three bits, and the response time is above them. */
	RMPP_STATUS,
};

enum rmpp_type {
	RMPP_DATA = 1,
	RMPP_ACK,
	RMPP_STOP,
	RMPP_ABORT,
};

enum rmpp_flag {
	RMPP_ACTIVE = 1,
	RMPP_FIRST = 2,
	RMPP_LAST = 4,
};

enum rmpp_status {
	RMPP_OK = 0,
	RMPP_OUT_OF_RESOURCES = 1,
	RMPP_TOO_LONG_IN_TIME = 118,
	RMPP_BAD_SEGMENT = 120,
	RMPP_BAD_TYPE = 121,
	RMPP_WINDOW_TOO_SMALL = 122,
	RMPP_SEGMENT_TOO_BIG = 123,
	RMPP_BAD_STATUS = 124,
	RMPP_BAD_VERSION = 125,
	RMPP_UNSPECIFIED = 127,
};

/* It counts the bytes that every segment repeats, or returns 0 for a class without RMPP. */
static inline unsigned rmpp_data_offset(uint8_t class)
{
	if (class == CLASS_SA)
		return 56;
	if (class == CLASS_DEVICE || class == CLASS_DEVICE_ADMIN || class == CLASS_BOOT_INFO)
		return 64;
	return class_has_oui(class) ? 40 : 0;
}

static inline bool rmpp_is_active(const uint8_t *mad)
{
	return rmpp_data_offset(mad[MAD_CLASS]) && mad[RMPP_FLAGS] & RMPP_ACTIVE;
}

static inline uint32_t rmpp_segment(const uint8_t *mad)
{
	return bits_get(mad, 224, 32);
}

/* Data has the payload length here, and an acknowledgement has the new end of the window. */
static inline uint32_t rmpp_length_or_window(const uint8_t *mad)
{
	return bits_get(mad, 256, 32);
}

static inline void rmpp_set_header(uint8_t *mad, enum rmpp_type type, unsigned flags,
                                   uint32_t segment, uint32_t length_or_window)
{
	mad[RMPP_TYPE] = type;
	bits_put(mad, RMPP_FLAGS * 8 + 5, 3, RMPP_ACTIVE | flags);
	bits_put(mad, 224, 32, segment);
	bits_put(mad, 256, 32, length_or_window);
}
