#pragma once

#include "ops/operation.h"

/* It adds up to `most` problems to `list`, nodes before links, and returns how many exist. */
size_t list_problems(const struct emulator *emulator, json_t *list, size_t most);
