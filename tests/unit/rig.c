#include "unit/rig.h"

#include <assert.h>
#include <stdio.h>

#include "model/opa.h"
#include "topo/topo.h"
#include "wire/rmpp.h"

static uint64_t time_ns;

static uint64_t read_time(void)
{
	return time_ns;
}

static void ignore_warning(void *, const char *)
{
}

static void keep_last(struct mad_file *file, const struct ib_user_mad_hdr *header,
                      const uint8_t *mad, size_t length)
{
	struct probe *probe = container_of(file, struct probe, file);

	probe->header = *header;
	probe->length = length;
	memset(probe->mad, 0, sizeof(probe->mad));
	memcpy(probe->mad, mad, MIN(length, sizeof(probe->mad)));
	probe->count++;
}

void probe_open(struct probe *probe, struct rig *rig, const struct port *port)
{
	*probe = (struct probe){ .file.deliver = keep_last };
	mad_file_open(&probe->file, &rig->sim.service, port);
	mad_file_register(&probe->file, &(struct ib_user_mad_reg_req2){ .qpn = QP_SMI });
	for (uint8_t version = 0; version <= RMPP_VERSION_1; version++)
		mad_file_register(&probe->file, &(struct ib_user_mad_reg_req2){
							.qpn = QP_GSI, .rmpp_version = version });
}

struct rig *rig_start(const char *topology, const char *device)
{
	struct topo_options options = { .profile =
		                                device ? profile_by_name(device) : PROFILE_FROM_IDS,
		                        .warn = ignore_warning };
	struct rig *rig = NEW(struct rig, 1);
	char *text = format("%s", topology);
	struct error error;

	if (strchr(text, '\n')
	            ? !topo_load_text(&rig->fabric, "text", text, strlen(text), &options, &error)
	            : !topo_load(&rig->fabric, text, &options, &error)) {
		fprintf(stderr, "%s\n", error.message);
		abort();
	}
	free(text);
	time_ns = fabric_image(&rig->fabric)->started_ns = NS_PER_S;
	rig->fabric.read_clock = read_time;
	sim_init(&rig->sim, &rig->fabric);
	traffic_init(&rig->traffic, &rig->sim.timeline);
	probe_open(&rig->probe, rig, rig->fabric.ports);
	rig->pkey_index = fabric_layer(&rig->fabric) == &omni_path_layer ? PKEY_MANAGER_SLOT : 0;
	return rig;
}

struct rig *rig_start_active(const char *topology, const char *device)
{
	struct rig *rig = rig_start(topology, device);

	if (fabric_layer(&rig->fabric) == &ethernet_layer)
		rig->ethernet = ethernet_start(&rig->fabric, &rig->sim.task_timers);
	else
		rig->manager = manager_start(&rig->sim, 1, &(struct error){ "" });
	assert(rig->manager || rig->ethernet);
	return rig;
}

void rig_stop(struct rig *rig)
{
	if (rig->manager)
		manager_stop(rig->manager);
	if (rig->ethernet)
		ethernet_stop(rig->ethernet);
	traffic_free(&rig->traffic);
	mad_file_close(&rig->probe.file);
	sim_free(&rig->sim);
	fabric_close(&rig->fabric);
	free(rig);
}

void rig_advance(struct rig *rig, uint64_t ns)
{
	uint64_t end_ns = time_ns + ns, next_ns;

	while ((next_ns = sim_run(&rig->sim)) <= end_ns)
		time_ns = MAX(time_ns, next_ns);
	time_ns = end_ns;
	timeline_run(&rig->sim.timeline);
}

struct port *rig_port(struct rig *rig, const char *name)
{
	struct error error;
	const struct port *port = lookup_port(&rig->fabric, name, &error);

	assert(port);
	return port_edit(&rig->fabric, port);
}

bool rig_tell(struct rig *rig, uint32_t lid, const uint8_t *mad, unsigned timeout_ms)
{
	unsigned qp = class_is_smp(mad[MAD_CLASS]) ? QP_SMI : QP_GSI;
	struct umad_write write = {
		.header = { .id = qp + !!rmpp_data_offset(mad[MAD_CLASS]),
		            .timeout_ms = timeout_ms,
		            .qpn = htobe32(qp),
		            .lid = htobe16(lid_to_ib(lid)),
		            .grh_present = lid_is_extended(lid),
		            .pkey_index = rig->pkey_index },
		.mad = mad,
		.length = mad_max_size(mad),
	};

	gid_put(write.header.gid, (struct gid){ 0, GID_HOLDS_LID | lid });
	if (mad_file_write(&rig->probe.file, &write))
		return false;
	mad_service_flush(&rig->sim.service);
	return true;
}

int rig_ask(struct rig *rig, uint32_t lid, uint8_t *mad)
{
	static uint32_t last_tid;
	unsigned before = rig->probe.count;

	mad_set_tid(mad, ++last_tid);
	if (!rig_tell(rig, lid, mad, 1))
		return NO_REPLY;
	if (rig->probe.count == before) {
		rig_advance(rig, NS_PER_MS);
		return NO_REPLY;
	}
	memcpy(mad, rig->probe.mad, mad_max_size(mad));
	return mad_status(mad) & ~SMP_RETURNING;
}

int rig_smp(struct rig *rig, const char *path, uint8_t method, uint16_t attribute,
            uint32_t modifier, uint8_t *data)
{
	bool is_opa = fabric_layer(&rig->fabric) == &omni_path_layer;
	unsigned size = is_opa ? MAD_MAX_SIZE - OPA_DIRECTED_DATA_OFFSET : SMP_DATA_SIZE;
	uint8_t smp[MAD_MAX_SIZE] = {};
	int status;

	mad_init(smp, CLASS_SM_DIRECTED, is_opa ? MAD_OPA_VERSION : SMP_CLASS_VERSION, method,
	         attribute, modifier);
	bits_put(smp, 192, 64, rig->m_key);
	bits_put(smp, 256, is_opa ? 64 : 32, UINT64_MAX);
	for (uint8_t *hop = smp + (smp_route(smp).initial_path - smp); *path; smp[7]++)
		*++hop = *path++;
	if (method == METHOD_SET || attribute == SM_ATTR_AGGREGATE)
		memcpy(smp + smp_data_offset(smp), data, size);
	status = rig_ask(rig, LID_PERMISSIVE, smp);
	memcpy(data, smp + smp_data_offset(smp), size);
	return status;
}

struct flow *rig_send(struct rig *rig, const char *from, const char *to,
                      struct flow_settings settings)
{
	struct flow flow = { .from = port_index(&rig->fabric, rig_port(rig, from)),
		             .to = port_index(&rig->fabric, rig_port(rig, to)),
		             .senders = 1,
		             .settings = settings };

	traffic_start(&rig->traffic, &flow, 1, &(struct error){ "" });
	rig_advance(rig, 0);
	return &rig->traffic.flows.items[rig->traffic.flows.count - 1];
}

void random_fill(struct random *random, void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = random_next(random);
}
