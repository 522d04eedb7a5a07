/* The agents inside a device: what answers a MAD before any program sees it. */
#pragma once

#include "net/walk.h"
#include "wire/layout.h"

enum agent_verdict {
	AGENT_REPLIED,      /* the MAD is now the response */
	AGENT_SILENT,       /* taken, and no response is due */
	AGENT_DECLINED,     /* left to programs */
	AGENT_DROPPED,      /* the walk says why */
	AGENT_NEEDS_WRITER, /* it would change the image; nothing was done */
};

/* Offers a MAD to the device at the end of `walk`. */
enum agent_verdict agent_receive(struct fabric *fabric, struct walk *walk, struct packet *packet);

/* The rest is for attribute handlers. */

struct request {
	struct fabric *fabric;
	struct walk *walk;
	struct node *node;
	struct port *port; /* the end port that received it */
	const struct attribute *attribute;
	struct packet *packet;
	const uint8_t *mad;
	enum dialect dialect;
	uint32_t modifier;
	bool is_set;
	bool asked_to_reregister; /* which hfi1 repeats in its answer */
	/* A handler's say in what happens next. */
	enum agent_verdict verdict;
};

/*
 * With a layout, `value` is the attribute's plain struct; without one it is the bytes themselves,
 * as for blocks of a table. `get` finds it zeroed. After `set` the response comes from `get`.
 */
struct attribute {
	uint16_t id;
	uint16_t data_offset; /* if it starts before those of its class */
	uint32_t needs_traits;
	const struct layout *layout[DIALECT_COUNT];
	enum mad_status (*get)(struct request *request, void *value);
	enum mad_status (*set)(struct request *request, const void *value);
};

struct agent {
	uint8_t class_version;
	uint16_t data_offset, data_size;
	const struct attribute *const *attributes;         /* ends with NULL */
	const struct attribute *(*find_more)(uint16_t id); /* optional */
	bool steers_traffic;                               /* its Sets do */
};

/* These work on `request->attribute`. The first says whether the device has it for the method. */
bool attribute_is_usable(const struct request *request);
enum mad_status attribute_set(struct request *request, const uint8_t *data);
/* Fills all `size` bytes. */
enum mad_status attribute_get(struct request *request, uint8_t *data, size_t size);

/* With no capabilities. */
extern const struct attribute agent_class_port_info;

/* Answers a request from the agent's attributes, or with the status that says why not. */
enum agent_verdict agent_dispatch(const struct agent *agent, struct request *request, uint8_t *mad);

enum agent_verdict sma_receive(struct request *request, uint8_t *mad);
enum agent_verdict pma_receive(struct request *request, uint8_t *mad);
enum agent_verdict cca_receive(struct request *request, uint8_t *mad);
enum agent_verdict mellanox_receive(struct request *request, uint8_t *mad);
