/* This tries the loss of every switch or link in turn, and ranks them by their harm. */
#pragma once

#include "base/json.h"
#include "model/fabric.h"

struct each {
	bool of_switches;
	unsigned sl;
	/* Each thread calls it, for a private fabric that is like the first. It returns 0 or
	 * -errno. */
	int (*open)(struct each *each, struct fabric *fabric);
	void (*show_progress)(size_t done, size_t all);
};

/* It returns the failures, the worst first, or null with the error set. */
json_t *each_json(struct each *each, const struct fabric *fabric, struct error *error);
