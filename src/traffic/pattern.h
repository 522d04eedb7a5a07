/* A pattern starts flows among many hosts. If they have several rails, each runs it separately. */
#pragma once

#include "traffic/traffic.h"

#define PATTERN_NAMES "permutation, incast, all-to-all or ring-all-reduce"

struct pattern;

/* It returns null for an unknown name. */
const struct pattern *pattern_by_name(const char *name);

/* An incast goes to the first of the hosts: to its adapter `target`, or with null to each. */
bool pattern_start(struct traffic *traffic, const struct pattern *pattern,
                   const struct host *const *hosts, size_t count, const struct node *target,
                   struct flow_settings settings, struct error *error);

bool pattern_has_target(const struct pattern *pattern);
