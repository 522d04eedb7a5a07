/* Directed routes on random paths, in the writer and in a reader. */
#include "unit/rig.h"

#include <cmocka.h>

#include "model/link.h"
#include "wire/node_info.h"

/*
 * Follows the cables by hand. Returns the port where the path ends, or null if it cannot be taken.
 */
static const struct port *follow(const struct fabric *fabric, const char *path)
{
	const struct port *at = fabric->ports;

	for (const char *hop = path; *hop; hop++) {
		const struct node *node = port_node(fabric, at);

		if (*hop > node->port_count || (hop > path && !node_is_switch(node)))
			return nullptr;
		at = node_port(fabric, node, *hop);
		if (at->state == PORT_DOWN)
			return nullptr;
		at = port_peer(fabric, at);
	}
	return at;
}

static void random_path(struct random *random, char *path)
{
	*path++ = 1;
	for (unsigned hops = random_below(random, 8); hops; hops--)
		*path++ = (char)(1 + random_below(random, 7));
	*path = '\0';
}

static void a_path_leads_where_the_cables_do(void **state)
{
	struct rig *rig = rig_start("fattree:40,radix=6", nullptr);
	struct random random = { 1 };
	unsigned reached = 0;

	link_set_plugged(&rig->fabric, rig_port(rig, "spine1:4"), false);
	for (unsigned round = 0; round < 20000; round++) {
		uint8_t data[SMP_DATA_SIZE];
		struct node_info info = {};
		const struct port *end;
		char path[16];

		random_path(&random, path);
		end = follow(&rig->fabric, path);
		assert_int_equal(rig_smp(rig, path, METHOD_GET, SM_ATTR_NODE_INFO, 0, data),
		                 end ? MAD_OK : NO_REPLY);
		if (!end)
			continue;
		ib_node_info.decode(data, &info);
		assert_int_equal(info.node_guid, port_node(&rig->fabric, end)->guid);
		assert_int_equal(info.local_port, end->number);
		reached++;
	}
	assert_in_range(reached, 5000, 15000);
	for_each_port(port, &rig->fabric) {
		uint64_t here[CTR_COUNT], there[CTR_COUNT];

		if (port->peer == NONE)
			continue;
		port_read_counters(&rig->fabric, port, nullptr, here);
		port_read_counters(&rig->fabric, port_peer(&rig->fabric, port), nullptr, there);
		assert_int_equal(here[CTR_XMIT_PACKETS], there[CTR_RCV_PACKETS]);
		assert_int_equal(here[CTR_XMIT_WORDS], 72 * here[CTR_XMIT_PACKETS]);
	}
	rig_stop(rig);
}

static void a_reader_answers_as_the_writer_does(void **state)
{
	struct rig *rig = rig_start("fattree:40,radix=6", nullptr);
	struct random random = { 2 };
	struct fabric reader;

	assert_int_equal(fabric_attach(&reader, rig->fabric.image_fd, rig->fabric.tally_fd), 0);
	for (unsigned round = 0; round < 20000; round++) {
		uint16_t attribute = SM_ATTR_NODE_DESCRIPTION + random_below(&random, 12);
		uint8_t smp[MAD_IB_SIZE];
		alignas(8) uint8_t answer[sizeof(struct ib_user_mad_hdr) + MAD_IB_SIZE];
		struct umad_write write = { .header = { .timeout_ms = 1, .lid = 0xffff },
			                    .mad = smp,
			                    .length = sizeof(smp) };
		bool answered;

		mad_init(smp, CLASS_SM_DIRECTED, 1, METHOD_GET, attribute,
		         random_below(&random, 8));
		bits_put(smp, 256, 32, UINT32_MAX);
		random_path(&random, (char *)smp + 129);
		smp[7] = strlen((char *)smp + 129);
		assert_int_equal(umad_check(&reader, reader.ports, rig->probe.file.senders, &write),
		                 0);
		answered = umad_answer(&reader, reader.ports, &write, &(struct walk){}, answer);
		assert_int_equal(rig_ask(rig, LID_PERMISSIVE, smp) != NO_REPLY, answered);
		mad_set_tid(smp, mad_tid(answer + sizeof(write.header)));
		if (answered)
			assert_memory_equal(answer + sizeof(write.header), smp, sizeof(smp));
	}
	fabric_close(&reader);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_leads_where_the_cables_do),
		cmocka_unit_test(a_reader_answers_as_the_writer_does),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
