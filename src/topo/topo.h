/* These functions make an image from a topology file or a generator. */
#pragma once

#include "base/error.h"
#include "model/fabric.h"

#define PROFILE_FROM_IDS (-1)

#define SAVED_MARK "fauxfab-fabric" /* A saved fabric starts with it. */

struct source;

/* A loader reads a saved fabric, which holds more than an image does. */
struct topo_loader {
	bool (*read)(struct topo_loader *loader, struct source *source);
};

struct topo_options {
	struct topo_loader *saved;     /* Without it, a saved fabric is refused. */
	int profile;                   /* Every adapter gets it, unless it is PROFILE_FROM_IDS. */
	const char *routes, *name_map; /* These are paths, or null. */
	bool may_include;              /* A file may name others to read. */
	bool with_roce;                /* Each host gets an Ethernet adapter too. */
	bool may_repeat_guids;
	bool keeps_adapters_apart; /* Each adapter is a host of its own. */
	/* This optional callback takes each `do` line of a file for ibsim. */
	void (*take_command)(void *context, const char *line);
	void (*warn)(void *context, const char *message);
	void *context;
};

/*
 * `source` is a file, a folder of dumps, "-" for standard input, or a generator's
 * KIND:SIZE[,key=value...]. On success the caller is the writer of the fabric, and must close it.
 */
bool topo_load(struct fabric *fabric, const char *source, const struct topo_options *options,
               struct error *error);

/* It does the same for a file's contents. It changes `text`, which needs room for one more byte. */
bool topo_load_text(struct fabric *fabric, const char *name, char *text, size_t size,
                    const struct topo_options *options, struct error *error);
