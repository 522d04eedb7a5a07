#include "server/verbs_census.h"

#include <infiniband/verbs.h>
#include <unistd.h>

#include "base/direct.h"
#include "net/address.h"
#include "net/explain.h"

#define BATCH 1024

size_t census_read(const struct verbs_client *client, struct resource **resources)
{
	ARRAY(struct resource) found = {};
	struct resource *batch = NEW(struct resource, BATCH);
	struct census census = {};
	ssize_t size = pread(client->census, &census, sizeof(census), 0);

	for (uint32_t first = 0; size > 0 && first < MIN(census.count, CENSUS_MAX);
	     first += BATCH) {
		size = pread(client->census, batch,
		             MIN(census.count - first, BATCH) * sizeof(*batch),
		             (off_t)((census.offset + first * sizeof(*batch)) & INT64_MAX));
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*batch); i++)
			if (batch[i].handle && batch[i].kind < OBJECT_KINDS)
				*array_push(&found) = batch[i];
	}
	free(batch);
	*resources = found.items;
	return found.count;
}

/* An end is a queue pair that has been given a peer. */
struct end {
	struct resource qp;
	const struct port *port;
	const struct end_port *address;
	uint32_t peer_lid;
	pid_t pid;
};

typedef ARRAY(struct end) end_list;

static void gather(const struct fabric *fabric, const struct verbs_client *client, end_list *ends)
{
	const struct node *node = port_node(fabric, client->connection->port);
	struct resource *resources;
	size_t count = census_read(client, &resources);

	for (const struct resource *qp = resources; count--; qp++) {
		const struct port *port;

		if (qp->kind != OBJECT_QP || qp->transport == TRANSPORT_UD || !qp->peer_qp ||
		    qp->state < IBV_QPS_RTR || !node_has_port(node, qp->port_number))
			continue;
		port = node_port(fabric, node, qp->port_number);
		*array_push(ends) = (struct end){ *qp, port, port_end(fabric, port), qp->peer_lid,
			                          client->pid };
	}
	free(resources);
}

static int compare(uint32_t lid, uint32_t qp, const struct end *end)
{
	if (!end_port_has_lid(end->address, lid) && lid != end->address->lid)
		return lid < end->address->lid ? -1 : 1;
	return (qp > end->qp.number) - (qp < end->qp.number);
}

static int by_address(const void *a, const void *b)
{
	const struct end *end = a;

	return compare(end->address->lid, end->qp.number, b);
}

static int by_peer(const void *a, const void *b)
{
	const struct end *end = a;

	return compare(end->peer_lid, end->qp.peer_qp, b);
}

static json_t *program_json(const struct end *end)
{
	char path[32], name[32];

	if (!end)
		return json_null();
	snprintf(path, sizeof(path), "/proc/%d/comm", end->pid);
	*strchrnul(direct_read_text(path, name, sizeof(name)), '\n') = '\0';
	return json_pack("{s:o, s:i, s:I, s:o}", "name", json_text(name), "pid", end->pid, "qp",
	                 (json_int_t)end->qp.number, "bytes_sent", json_count(end->qp.size));
}

static json_t *connection_json(const struct fabric *fabric, const struct end *near,
                               const struct end *far)
{
	const struct port *to = far ? far->port : port_with_lid(fabric, near->port, near->peer_lid);
	char *problem = to ? path_obstacle(fabric, near->port, to, near->qp.pkey)
	                   : format("no path, since no port has that address");
	bool has_ended = near->qp.state == IBV_QPS_ERR || (far && far->qp.state == IBV_QPS_ERR);
	json_t *connection =
		json_pack("{s:o, s:o?, s:s, s:s, s:o?, s:o, s:o, s:o}", "from",
	                  port_json(fabric, near->port), "to", to ? port_json(fabric, to) : nullptr,
	                  "transport", near->qp.transport == TRANSPORT_RC ? "RC" : "UC", "state",
	                  has_ended ? "ended"
	                  : problem ? "blocked"
	                  : far     ? "open"
	                            : "half open",
	                  "problem", problem ? json_text(problem) : nullptr, "bytes",
	                  json_count(add_saturating(near->qp.size, far ? far->qp.size : 0)),
	                  "program", program_json(near), "peer_program", program_json(far));

	free(problem);
	return connection;
}

json_t *connections_of_programs(struct emulator *emulator, uint64_t most, size_t *count)
{
	const struct server *server = container_of(emulator, struct server, emulator);
	json_t *list = json_array();
	end_list ends = {};

	for (const struct connection *each = server->connections; each; each = each->next)
		if (each->verbs)
			gather(server->fabric, each->verbs, &ends);
	if (ends.count)
		qsort(ends.items, ends.count, sizeof(*ends.items), by_address);
	*count = 0;
	array_for_each(near, &ends) {
		const struct end *far =
			bsearch(near, ends.items, ends.count, sizeof(*near), by_peer);

		if (far && by_peer(far, near))
			far = nullptr;
		if ((!far || far >= near) && ++*count <= most)
			json_array_append_new(list, connection_json(server->fabric, near, far));
	}
	free(ends.items);
	return list;
}
