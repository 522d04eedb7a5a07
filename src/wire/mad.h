/* All management datagrams share this header. */
#pragma once

#include "base/bits.h"

#define MAD_HEADER_SIZE 24
#define MAD_IB_SIZE     256
#define MAD_MAX_SIZE    2048 /* Omni-Path's MADs reach this size. */

#define MAD_IB_BASE_VERSION 1
#define MAD_OPA_VERSION     0x80 /* It is the version of the base and of each class. */

/* A dialect is a format of MADs. */
enum dialect {
	DIALECT_IB,
	DIALECT_OPA,
	DIALECT_COUNT,
};

static const struct dialect_info {
	uint8_t base_version, smp_version, sa_version;
	bool is_trimmed; /* Its MADs end with their data, so they may be shorter than `mad_size`. */
	uint16_t mad_size;
} dialects[DIALECT_COUNT] = {
	[DIALECT_IB] = { MAD_IB_BASE_VERSION, 1, 2, false, MAD_IB_SIZE },
	[DIALECT_OPA] = { MAD_OPA_VERSION, MAD_OPA_VERSION, MAD_OPA_VERSION, true, MAD_MAX_SIZE },
};

/* These index the bytes of the header. */
enum {
	MAD_BASE_VERSION,
	MAD_CLASS,
	MAD_CLASS_VERSION,
	MAD_METHOD,
};

enum mad_class {
	CLASS_SM = 0x01,
	CLASS_SA = 0x03,
	CLASS_PERFORMANCE = 0x04,
	CLASS_BASEBOARD = 0x05,
	CLASS_DEVICE = 0x06,
	CLASS_CONNECTION = 0x07,
	CLASS_MELLANOX = 0x0a,
	CLASS_DEVICE_ADMIN = 0x10,
	CLASS_BOOT_INFO = 0x12,
	CLASS_CONGESTION = 0x21,
	CLASS_OUI_FIRST = 0x30,
	CLASS_OUI_LAST = 0x4f,
	CLASS_SM_DIRECTED = 0x81,
};

enum mad_method {
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_SEND = 0x03,
	METHOD_TRAP = 0x05,
	METHOD_REPORT = 0x06,
	METHOD_TRAP_REPRESS = 0x07,
	METHOD_RESPONSE = 0x80, /* This flag is added to a method. */
	METHOD_GET_RESPONSE = METHOD_GET | METHOD_RESPONSE,
	METHOD_REPORT_RESPONSE = METHOD_REPORT | METHOD_RESPONSE,
};

enum mad_status {
	MAD_OK = 0,
	MAD_BAD_VERSION = 0x04,
	MAD_UNSUPPORTED_METHOD = 0x08,
	MAD_UNSUPPORTED = 0x0c,
	MAD_INVALID_FIELD = 0x1c,
	MAD_TOO_LARGE = 0x100, /* Omni-Path's performance agent has this one. */
};

#define ATTR_CLASS_PORT_INFO 0x0001
#define ATTR_NOTICE          0x0002

static inline enum dialect mad_dialect(const uint8_t *mad)
{
	return mad[MAD_BASE_VERSION] == MAD_OPA_VERSION ? DIALECT_OPA : DIALECT_IB;
}

static inline unsigned mad_max_size(const uint8_t *mad)
{
	return dialects[mad_dialect(mad)].mad_size;
}

static inline uint16_t mad_status(const uint8_t *mad)
{
	return bits_get(mad, 32, 16);
}

static inline void mad_set_status(uint8_t *mad, uint16_t status)
{
	bits_put(mad, 32, 16, status);
}

static inline uint64_t mad_tid(const uint8_t *mad)
{
	return bits_get(mad, 64, 64);
}

static inline void mad_set_tid(uint8_t *mad, uint64_t tid)
{
	bits_put(mad, 64, 64, tid);
}

static inline uint16_t mad_attribute(const uint8_t *mad)
{
	return bits_get(mad, 128, 16);
}

static inline uint32_t mad_modifier(const uint8_t *mad)
{
	return bits_get(mad, 160, 32);
}

/* The key follows the header in the classes that have one. */
static inline void mad_set_key(uint8_t *mad, uint64_t key)
{
	bits_put(mad, 192, 64, key);
}

static inline uint64_t mad_key(const uint8_t *mad)
{
	return bits_get(mad, 192, 64);
}

static inline uint32_t mad_oui(const uint8_t *mad)
{
	return bits_get(mad, 296, 24);
}

static inline void mad_set_oui(uint8_t *mad, uint32_t oui)
{
	bits_put(mad, 296, 24, oui);
}

static inline bool class_is_smp(uint8_t class)
{
	return class == CLASS_SM || class == CLASS_SM_DIRECTED;
}

static inline bool class_has_oui(uint8_t class)
{
	return class >= CLASS_OUI_FIRST && class <= CLASS_OUI_LAST;
}

static inline bool mad_is_response(const uint8_t *mad)
{
	return mad[MAD_METHOD] & METHOD_RESPONSE || mad[MAD_METHOD] == METHOD_TRAP_REPRESS ||
	       (mad[MAD_CLASS] == CLASS_BASEBOARD && mad_modifier(mad) & 1);
}

static inline bool mad_is_get_or_set(const uint8_t *mad)
{
	return mad[MAD_METHOD] == METHOD_GET || mad[MAD_METHOD] == METHOD_SET;
}

/* It starts a MAD, zeroed except for these fields. The dialect follows from `version`. */
static inline void mad_init(uint8_t *mad, uint8_t class, uint8_t version, uint8_t method,
                            uint16_t attribute, uint32_t modifier)
{
	memset(mad, 0, MAD_IB_SIZE);
	mad[MAD_BASE_VERSION] = version == MAD_OPA_VERSION ? version : MAD_IB_BASE_VERSION;
	mad[MAD_CLASS] = class;
	mad[MAD_CLASS_VERSION] = version;
	mad[MAD_METHOD] = method;
	bits_put(mad, 128, 16, attribute);
	bits_put(mad, 160, 32, modifier);
}
