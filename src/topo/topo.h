/* From a file or a generator to an image. */
#pragma once

#include "base/error.h"
#include "model/fabric.h"

#define PROFILE_FROM_IDS (-1)

struct topo_options {
	int profile;      /* of every adapter, or PROFILE_FROM_IDS */
	bool may_include; /* whether a file may name others to read */
	bool with_roce;   /* each host gets an Ethernet adapter too */
	bool may_repeat_guids;
	bool keeps_adapters_apart; /* each is a host of its own */
	/* Optional: takes a `do` line of ibsim's. */
	void (*take_command)(void *context, const char *line);
	void (*warn)(void *context, const char *message);
	void *context;
};

/*
 * `source` is a path, "-" for standard input, or a generator's KIND:SIZE[,key=value...]. On success
 * the caller is the writer of a fabric whose links are all in Init, and must close it.
 */
bool topo_load(struct fabric *fabric, const char *source, const struct topo_options *options,
               struct error *error);

/* The same for the contents of a file. `text` is changed, and has room for one more byte. */
bool topo_load_text(struct fabric *fabric, const char *name, char *text, size_t size,
                    const struct topo_options *options, struct error *error);
