/*
 * The kinds of record. Their keys and the names of their values are the file's format, which later
 * releases must still read: a member that is renamed keeps its old key.
 */
#pragma once

#include "saved/activity.h"
#include "saved/codec.h"

/* Such a record is about the port that its field "at" names. */
struct port_record {
	const char *kind;
	/* It tells which ports can have one. Null stands for all. */
	bool (*suits)(const struct fabric *fabric, const struct port *port);
	/* It tells which of those need one. Null stands for all. */
	bool (*is_needed)(const struct fabric *fabric, const struct port *port);
	void (*exchange)(struct codec *codec, struct port *port);
	/* If a port may have several, this writes them, and `exchange` only reads. */
	void (*write_all)(struct codec *codec, struct port *port);
};

/* Each list ends with zeros. The last must come after all others, for all ports. */
extern const struct port_record device_records[], hardware_records[], table_records[],
	omni_path_records[], congestion_records[], meter_records[], counter_records[];

static inline void port_record_begin(struct codec *codec, const char *kind, const struct port *port)
{
	record_begin(codec, kind);
	codec_port(codec, "at", port_index(codec->fabric, port));
}

static inline bool is_end_port(const struct fabric *fabric, const struct port *port)
{
	return !port_is_external(fabric, port);
}

static inline bool is_first_port(const struct fabric *fabric, const struct port *port)
{
	return port->number == node_first_port_number(port_node(fabric, port));
}

static inline bool is_port0(const struct fabric *, const struct port *port)
{
	return !port->number;
}

/* It makes what programs have tallied part of the meters, which are then all there is to save. */
void counters_fold(struct fabric *fabric);

const char *saved_width_name(unsigned width);
const char *saved_speed_name(unsigned speed);
const char *saved_counter_name(unsigned counter);
/* A lease runs on real time, so what is left of it is saved. */
void exchange_guard(struct codec *codec, struct key_guard *guard);

/* cabling.c has what a draft needs, and the hosts, and the cables that have been moved since. */
void cabling_write(struct codec *codec);
void node_read(struct codec *codec);
void cable_read(struct codec *codec);
/* It makes the image, in which all links are down. */
void cabling_build(struct codec *codec);
void host_read(struct codec *codec, uint32_t index);
void move_read(struct codec *codec);

/* flows.c has the clock and the activity. */
void exchange_fabric(struct codec *codec, struct activity *activity);
void exchange_flow(struct codec *codec, const struct activity *activity, struct flow *flow);

/* It refuses an image whose records contradict each other. */
void saved_verify(struct codec *codec);
