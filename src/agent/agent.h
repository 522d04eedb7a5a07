/* The agents inside a device answer a MAD before any program sees it. */
#pragma once

#include "net/walk.h"
#include "wire/layout.h"

enum agent_verdict {
	AGENT_REPLIED,      /* The MAD has become the response. */
	AGENT_SILENT,       /* The agent took it, and no response is due. */
	AGENT_DECLINED,     /* The MAD is left to programs. */
	AGENT_DROPPED,      /* The walk says why. */
	AGENT_NEEDS_WRITER, /* It would change the image, so nothing was done. */
};

/* It offers a MAD to the device at the end of `walk`. */
enum agent_verdict agent_receive(struct walk *walk, struct packet *packet);
/* It fills `wire` as a Get would, without the M_Key. The port's SMA must have the attribute. */
void agent_ask(const struct fabric *fabric, const struct port *port, enum dialect dialect,
               uint16_t id, uint32_t modifier, uint8_t *wire);

/* The rest is for the agents themselves. */

struct request {
	const struct fabric *fabric;
	struct fabric *writer; /* It is null in a reader, which never runs a Set. */
	struct walk *walk;
	const struct node *node;
	const struct port *port; /* This end port received the request. */
	struct packet *packet;
	uint8_t *mad; /* It is null for agent_ask(). */
	const struct agent *agent;
	const struct attribute *attribute;
	uint32_t modifier;
	unsigned size; /* It counts the bytes of the answer's data. */
	bool is_set;
	bool asked_to_reregister;   /* hfi1 repeats that in its answer. */
	enum agent_verdict verdict; /* A handler may change it. */
};

/*
 * With a layout, `value` is the attribute's plain struct. Without one it is the bytes themselves,
 * as for blocks of a table. A getter finds it zeroed. After a Set the getter gives the response.
 */
typedef enum mad_status attribute_getter(struct request *request, void *value);
typedef enum mad_status attribute_setter(struct request *request, const void *value);

struct attribute {
	uint16_t id;
	attribute_getter *get;
	attribute_setter *set;
	const struct layout *layout;
	uint64_t needs_traits;
	uint16_t size;  /* It counts bytes of data; with 0 they fill the MAD. */
	uint8_t series; /* The agent's `split` knows the meaning. */
	uint8_t lead;   /* It starts so many bytes before the other attributes of its class. */
	/* Only one handler runs. It turns the request into the answer and sets the size. */
	bool is_in_place;
	const void *detail;       /* This is for a handler that serves several attributes. */
	bool shows_after_refusal; /* Even a terse agent answers a refused Set with the attribute. */
};

/* One MAD may hold an attribute for several ports or blocks, each with its own modifier. */
struct blocks {
	unsigned count, stride, size;
	uint32_t first_modifier, step;
	unsigned sets; /* It exceeds `count` when one block is for many ports. */
};

struct agent {
	enum dialect dialect;
	uint8_t class, class_version;
	uint16_t data_offset; /* With 0 the data follows an SMP's route. */
	bool steers_traffic;  /* Its Sets change where packets go, or how fast. */
	bool is_terse;        /* It refuses with a header alone. */
	/* As a host's driver it leaves these methods to programs, and GetResp. */
	uint8_t leaves[3];
	const struct attribute *attributes; /* The busiest come first; a zero row ends them. */
	/* These are optional. The first checks keys, and sets the verdict if it returns false. */
	bool (*screen)(struct request *request);
	bool (*split)(const struct request *request, struct blocks *blocks);
};

/* It gets or sets one attribute of the request's agent, in the `room` bytes at `data`. */
enum mad_status attribute_serve(struct request *request, uint16_t id, uint32_t modifier,
                                uint8_t *data, unsigned room);

/* It reports no capabilities. */
attribute_getter class_port_info_get;

/* It returns false, so that a `screen` callback can return its result. */
static inline bool request_end(struct request *request, enum agent_verdict verdict)
{
	request->verdict = verdict;
	return false;
}

/* The agent gives no answer, and on a host the kernel gives none either. */
static inline bool request_refuse(struct request *request, enum drop_reason reason)
{
	walk_drop(request->walk, request->port, reason);
	return request_end(request, AGENT_DROPPED);
}

/* The request takes the port down. A chip answers first, and a driver is too late for that. */
static inline void request_linger(struct request *request, const struct port *port)
{
	if (!node_has(request->node, TRAIT_HOST_AGENTS))
		request->walk->lingering = port;
}

/* A reader gets false, and its request is left to the writer. */
static inline bool request_may_write(struct request *request)
{
	return request->writer || request_end(request, AGENT_NEEDS_WRITER);
}
