/* A driver shows the one counter store under names of its own, in sysfs and through netlink. */
#pragma once

#include "base/util.h"
#include "model/counters/counter_list.h"

struct counter_file {
	const char *name;
	uint16_t counter; /* With CTR_NONE it counts something that never happens here. */
	uint8_t shift;    /* The file's unit is smaller than the counter's by so many bits. */
};

struct counter_files {
	const struct counter_file *rows;
	unsigned count, width;
};

extern const struct counter_files mlx5_counters, mlx5_roce_counters, hns_counters, qib_counters,
	hfi1_port_counters, hfi1_device_counters;

/* It returns what a row's file shows. Unlike an agent's counter, that wraps. */
uint64_t counter_file_value(const struct counter_files *files, unsigned row,
                            const uint64_t values[CTR_COUNT]);

/* It returns the counter behind a file of any driver, or -1. */
int counter_by_file(const char *name);
