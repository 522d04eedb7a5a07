/* Readers take no lock. While a writer changes all it can, none may see half a change, or crash. */
#include "unit/rig.h"

#include <cmocka.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "host/sysfs/sysfs.h"
#include "model/cable.h"
#include "model/link.h"
#include "model/power.h"
#include "model/tables.h"
#include "wire/node_info.h"

#define READERS 2
/* The writer goes on until each reader has had so many answers, and so many reads cut into. */
#define ANSWERS  20000
#define OVERLAPS 300

#define HOSTS_IN_USE 200

static struct rig *rig;
static _Atomic unsigned finished, torn;

/* The writer keeps all bytes of a description equal. */
static void *read_descriptions(void *argument)
{
	struct random random = *(struct random *)argument;
	uint8_t request[MAD_IB_SIZE], answer[sizeof(struct ib_user_mad_hdr) + MAD_MAX_SIZE];
	const uint8_t *mad = answer + sizeof(struct ib_user_mad_hdr);
	bool is_opa = fabric_layer(&rig->fabric) == &omni_path_layer;
	struct fabric view;
	struct walk walk;

	fabric_attach(&view, rig->fabric.image_fd, rig->fabric.tally_fd);
	for (unsigned answers = 0, overlaps = 0; answers < ANSWERS || overlaps < OVERLAPS;) {
		bool asks_port = random_below(&random, 2), is_answered;
		uint32_t begun;
		struct umad_write write = {
			.header = { .timeout_ms = 1,
			            .lid = htobe16(1 + random_below(&random, view.size.end_ports)),
			            .pkey_index = rig->pkey_index },
			.mad = request,
			.length = sizeof(request),
		};

		mad_init(request, CLASS_SM, is_opa ? MAD_OPA_VERSION : SMP_CLASS_VERSION,
		         METHOD_GET, asks_port ? SM_ATTR_PORT_INFO : SM_ATTR_NODE_DESCRIPTION,
		         asks_port ? is_opa << 24 | 1 : 0);
		begun = fabric_read_begin(&view);
		is_answered = !umad_check(&view, view.ports, rig->probe.file.senders, &write) &&
		              umad_answer(&view, view.ports, &write, &walk, answer);
		overlaps += !(begun & 1) && fabric_read_begin(&view) != begun;
		if (!is_answered || asks_port)
			continue;
		answers++;
		torn += memcmp(mad + smp_data_offset(mad), mad + smp_data_offset(mad) + 1,
		               DESCRIPTION_SIZE - 1) != 0;
	}
	fabric_close(&view);
	finished++;
	return nullptr;
}

static void describe(struct node *node, char letter)
{
	char text[DESCRIPTION_SIZE];

	node_set_description(&rig->fabric, node, memset(text, letter, sizeof(text)), sizeof(text));
}

/* With a single processor, a reader meets half a change only if the writer sleeps in one. */
static void pause_halfway(struct fabric *fabric)
{
	for_each_node(node, fabric)
		node->description[0]++;
	usleep(1);
	for_each_node(node, fabric)
		node->description[0]--;
}

static void change_something(struct fabric *fabric, struct random *random)
{
	struct node *node = node_at(fabric, 1 + random_below(random, fabric->size.nodes - 1));
	struct node *other = node_at(fabric, 1 + random_below(random, fabric->size.nodes - 1));
	unsigned choice = random_below(random, 256);

	describe(node, (char)('a' + choice % 26));
	if (choice == 0)
		cable_lay(fabric, node_port(fabric, node, 1), node_port(fabric, other, 1));
	if (choice == 1)
		cables_restore(fabric);
	if (choice == 2) {
		node_set_power(fabric, node, false);
		node_set_power(fabric, node, true);
	}
	for_each_port(port, fabric)
		link_train_fully(fabric, port);
}

static void nothing_is_torn(void **device)
{
	struct random random = { 1 }, seeds[READERS] = { { 2 }, { 3 } };
	pthread_t threads[READERS];

	rig = rig_start_active("fattree:8,radix=4", *device);
	for_each_node(node, &rig->fabric)
		describe(node, 'a');
	finished = 0;
	for (unsigned i = 0; i < READERS; i++)
		pthread_create(&threads[i], nullptr, read_descriptions, &seeds[i]);
	for (unsigned round = 0; finished < READERS; round++) {
		bool pauses = round % 8 == 0;

		/* Waking up, it cuts into a read. */
		if (pauses)
			usleep(1);
		fabric_write_begin(&rig->fabric);
		if (pauses)
			pause_halfway(&rig->fabric);
		change_something(&rig->fabric, &random);
		fabric_write_end(&rig->fabric);
		rig_advance(rig, NS_PER_MS);
	}
	for (unsigned i = 0; i < READERS; i++)
		pthread_join(threads[i], nullptr);
	rig_stop(rig);
	assert_int_equal(torn, 0);
}

#define IS_CONST(pointer) __builtin_types_compatible_p(typeof(pointer), const typeof(*(pointer)) *)

static void a_stalled_read_gives_no_value(void **state)
{
	struct fabric attached;
	const struct fabric *view = &attached;
	char text[SYSFS_VALUE_MAX];
	struct sysfs_file file;

	rig = rig_start_active("pair", nullptr);
	fabric_attach(&attached, rig->fabric.image_fd, rig->fabric.tally_fd);
	assert_true(IS_CONST(port_peer(view, view->ports)) && IS_CONST(node_at(view, 0)));
	file = sysfs_root(view, view->hosts);
	assert_true(sysfs_descend(
		&file, "/sys/devices/pci0fab:01/0fab:01:00.0/infiniband/mlx5_0/ports/1/lid"));
	fabric_write_begin(&rig->fabric);
	assert_int_equal(sysfs_read(&file, text), -EBUSY);
	fabric_write_end(&rig->fabric);
	assert_int_equal(sysfs_read(&file, text), strlen("0x1\n"));
	fabric_close(&attached);
	rig_stop(rig);
}

/* The phase is odd while every route between the hosts in use is sound. */
static _Atomic unsigned phase, delivered, lost;

static void *send_packets(void *argument)
{
	struct random random = { 4 };
	const struct port **hosts = argument;
	struct fabric view;
	struct walk walk;

	fabric_attach(&view, rig->fabric.image_fd, rig->fabric.tally_fd);
	while (!finished) {
		const struct port *from = hosts[random_below(&random, HOSTS_IN_USE)];
		const struct port *to = hosts[random_below(&random, HOSTS_IN_USE)];
		struct packet packet = { .slid = port_end(&rig->fabric, from)->lid,
			                 .dlid = port_end(&rig->fabric, to)->lid,
			                 .source_qp = 2,
			                 .pkey = PKEY_DEFAULT };
		unsigned began_in = phase;
		uint32_t begun = fabric_read_begin(&view);
		bool arrived;

		walk_start(&walk, &view, &view.ports[port_index(&rig->fabric, from)]);
		arrived = walk_routed(&walk, &packet);
		if (fabric_read_valid(&view, begun) && began_in % 2 && began_in == phase)
			++*(arrived ? &delivered : &lost);
	}
	fabric_close(&view);
	return nullptr;
}

/* The fabric has several blocks of switches, so each sweep leaves gaps for readers. */
static void rerouting_loses_no_packet_of_a_sound_route(void **state)
{
	const struct port *hosts[HOSTS_IN_USE];
	struct fabric *fabric;
	pthread_t thread;

	rig = rig_start_active("fattree:1024,radix=16", nullptr);
	fabric = &rig->fabric;
	for (unsigned i = 0; i < HOSTS_IN_USE; i++) {
		char name[16];

		snprintf(name, sizeof(name), "host%u", 3 + i * 5);
		hosts[i] = rig_port(rig, name);
	}
	finished = 0;
	pthread_create(&thread, nullptr, send_packets, hosts);
	for (unsigned round = 0; round < 50 || delivered < ANSWERS; round++) {
		fabric_write_begin(fabric);
		link_set_plugged(fabric, rig_port(rig, "leaf1:9"), false);
		cable_lay(fabric, rig_port(rig, "host1"), rig_port(rig, "host2"));
		fabric_write_end(fabric);
		rig_advance(rig, NS_PER_S);
		assert_int_equal(linear_table_get(fabric,
		                                  port_node(fabric, rig_port(rig, "leaf2:1")),
		                                  port_end(fabric, rig_port(rig, "host1"))->lid),
		                 NO_ROUTE);
		phase++;
		fabric_write_begin(fabric);
		cables_restore(fabric);
		link_set_plugged(fabric, rig_port(rig, "leaf1:9"), true);
		fabric_write_end(fabric);
		rig_advance(rig, NS_PER_S);
		assert_int_equal(rig_port(rig, "leaf1:9")->state, PORT_ACTIVE);
		phase++;
	}
	finished++;
	pthread_join(thread, nullptr);
	rig_stop(rig);
	assert_int_equal(lost, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(nothing_is_torn, "mlx5"),
		cmocka_unit_test_prestate(nothing_is_torn, "hfi1"),
		cmocka_unit_test(a_stalled_read_gives_no_value),
		cmocka_unit_test(rerouting_loses_no_packet_of_a_sound_route),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
