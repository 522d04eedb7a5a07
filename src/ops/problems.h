#pragma once

#include "ops/operation.h"

/* It adds up to `most` problems to `list`, nodes before links, and returns how many exist. */
size_t list_problems(const struct emulator *emulator, json_t *list, size_t most);

/* Each adds what is wrong to `text`, in parts that start with ", ". */
void describe_module(const struct fabric *fabric, const struct port *port, struct error *text);
void describe_hardware(const struct fabric *fabric, const struct node *node, struct error *text);
