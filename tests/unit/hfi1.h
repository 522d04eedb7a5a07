/* Crafted packets for hfi1 adapters. The probe is host1, on port 1 of a switch. */
#pragma once

#include "unit/rig.h"

#include <cmocka.h>

#include "model/link.h"
#include "model/opa.h"
#include "model/tables.h"
#include "wire/congestion.h"
#include "wire/pma.h"
#include "wire/port_info.h"

#define SELF   ""
#define SWITCH "\1"
#define HOST2  "\1\2"

#define ONE        BIT(24) /* port or block, in a modifier */
#define CONFIGURES BIT(9)

enum slot {
	APPLICATIONS,
	LIMITED,
	FULL
};

static struct rig *rig;
static struct port *host2;
static uint8_t mad[MAD_MAX_SIZE], data[MAD_MAX_SIZE - OPA_DIRECTED_DATA_OFFSET];

static inline int sma(const char *path, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	return rig_smp(rig, path, method, attribute, modifier, data);
}

static inline struct port_info get(const char *path, uint32_t modifier)
{
	struct port_info info = {};

	assert_int_equal(sma(path, METHOD_GET, SM_ATTR_PORT_INFO, ONE | modifier), MAD_OK);
	opa_port_info.decode(data, &info);
	return info;
}

/* Changes some fields, as a manager does, and gives the status. */
#define CHANGE(path, modifier, ...)                                                                \
	({                                                                                         \
		struct port_info want = get(path, (modifier) & 0xff);                              \
		want.state = want.phys_state = 0;                                                  \
		__VA_ARGS__;                                                                       \
		opa_port_info.encode(&want, data);                                                 \
		sma(path, METHOD_SET, SM_ATTR_PORT_INFO, ONE | (modifier));                        \
	})

static inline int set_state(const char *path, uint32_t modifier, unsigned state,
                            unsigned phys_state)
{
	opa_port_state_info.encode(&(struct port_info){ .state = state, .phys_state = phys_state },
	                           data);
	return sma(path, METHOD_SET, SM_ATTR_PORT_STATE, ONE | modifier);
}

/* host2's link falls before its answer can leave. */
static inline void bounce(void)
{
	assert_int_equal(set_state(HOST2, 0, 0, PHYS_POLLING), NO_REPLY);
	rig_advance(rig, NS_PER_S);
}

/* It gives host2 credits on its first VLs. */
static inline void give_credits(unsigned vls)
{
	memset(data, 0, sizeof(data));
	for (unsigned vl = 0; vl < vls; vl++)
		bytes_put(data + 4 * (1 + vl), 2, 100);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_OK);
}

/* A request to a port's own counters. */
static inline int pma(uint32_t lid, uint8_t method, uint16_t attribute, uint64_t ports,
                      uint32_t select)
{
	mad_init(mad, CLASS_PERFORMANCE, MAD_OPA_VERSION, method, attribute, ONE);
	if (attribute == PMA_ATTR_PORT_STATUS) {
		mad[MAD_HEADER_SIZE] = ports;
		bits_put(mad + MAD_HEADER_SIZE, 32, 32, select);
	} else {
		bits_put(mad + MAD_HEADER_SIZE, 192, 64, ports);
		bits_put(mad + MAD_HEADER_SIZE, 256, 32, select);
	}
	return rig_ask(rig, lid, mad);
}

static inline uint32_t lid_of(const struct port *port)
{
	return port_end(&rig->fabric, port)->lid;
}

static inline uint64_t count(const struct port *port, enum counter counter)
{
	uint64_t values[CTR_COUNT];

	port_read_counters(&rig->fabric, port, nullptr, values);
	return values[counter];
}

static inline int start(void **is_active)
{
	rig = (*is_active ? rig_start_active : rig_start)("star:3", "hfi1");
	host2 = rig_port(rig, "host2");
	memset(data, 0, sizeof(data));
	return 0;
}

static inline int stop(void **state)
{
	rig_stop(rig);
	return 0;
}

#define IN_INIT(test) cmocka_unit_test_setup_teardown(test, start, stop)
#define ACTIVE(test)  cmocka_unit_test_prestate_setup_teardown(test, start, stop, &rig)
