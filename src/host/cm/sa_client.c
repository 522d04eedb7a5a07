/* A host asks its subnet's administrator with MADs, whichever manager that is. */
#include "host/cm/internal.h"
#include "model/tables.h"
#include "net/address.h"

#define RETRIES 10

struct sa_client {
	struct mad_file file;
	struct cm_host *host;
	struct sa_client *next;
};

void sa_cancel(struct cm_host *host, struct sa_query *query)
{
	if (query->serial)
		HASH_DEL(host->queries, query);
	query->serial = 0;
}

static void deliver(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
                    size_t)
{
	struct cm_host *host = container_of(file, struct sa_client, file)->host;
	uint32_t serial = (uint32_t)mad_tid(mad);
	struct sa_query *query;

	HASH_FIND(hh, host->queries, &serial, sizeof(serial), query);
	if (!query)
		return;
	sa_cancel(host, query);
	if (header->status || mad_status(mad))
		query->done(query, header->status ? -ETIMEDOUT : -EINVAL, nullptr);
	else
		query->done(query, 0, mad + SA_DATA_OFFSET);
}

static struct sa_client *client_at(struct cm_host *host, const struct port *port)
{
	struct sa_client *client;

	LL_SEARCH_SCALAR(host->sa_clients, client, file.port, port);
	if (client)
		return client;
	client = NEW(struct sa_client, 1);
	*client = (struct sa_client){ .file.deliver = deliver, .host = host };
	mad_file_open(&client->file, host->service->mads, port);
	mad_file_register(&client->file, &(struct ib_user_mad_reg_req2){ .qpn = QP_GSI });
	LL_PREPEND(host->sa_clients, client);
	return client;
}

void sa_clients_close(struct cm_host *host)
{
	struct sa_client *client, *next;

	LL_FOREACH_SAFE(host->sa_clients, client, next) {
		mad_file_close(&client->file);
		free(client);
	}
}

static struct ib_user_mad_hdr manager_address(const struct fabric *fabric, const struct port *port)
{
	const struct end_port *end = port_end(fabric, port);
	struct ib_user_mad_hdr to = {
		.qpn = htobe32(QP_GSI),
		.lid = htobe16(lid_to_ib(end->sm_lid)),
		.sl = end->sm_sl,
		.pkey_index = MAX(pkey_slot(fabric, port, PKEY_DEFAULT), 0),
		.grh_present = lid_is_extended(end->lid) || lid_is_extended(end->sm_lid),
	};

	gid_put(to.gid, (struct gid){ end->gid_prefix, GID_HOLDS_LID | end->sm_lid });
	return to;
}

int sa_ask(struct cm_id *id, struct sa_query *query, struct sa_request request)
{
	struct cm_host *host = id->file->host;
	uint32_t serial = cm_next_serial(host->service);
	uint8_t mad[MAD_IB_SIZE];
	struct umad_write write = { manager_address(id_fabric(id), id->port), mad, sizeof(mad) };
	int failure;

	if (!port_end(id_fabric(id), id->port)->sm_lid)
		return -EAGAIN;
	write.header.timeout_ms = MAX(request.timeout_ms / RETRIES, 1);
	write.header.retries = MIN(request.timeout_ms, RETRIES);
	mad_init(mad, CLASS_SA, SA_CLASS_VERSION, request.method, request.attribute, 0);
	mad_set_tid(mad, serial);
	sa_header_layout.encode(&(struct sa_header){ .components = request.components }, mad);
	record_layout(DIALECT_IB, request.attribute)
		->parts[0]
		->encode(request.record, mad + SA_DATA_OFFSET);
	failure = mad_file_write(&client_at(host, id->port)->file, &write);
	if (!failure && query) {
		query->serial = serial;
		HASH_ADD(hh, host->queries, serial, sizeof(serial), query);
	}
	return failure;
}
