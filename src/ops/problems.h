#pragma once

#include "ops/operation.h"

/* Adds up to `most` problems to `list`, the nodes' first, and returns how many there are. */
size_t list_problems(const struct emulator *emulator, json_t *list, size_t most);
