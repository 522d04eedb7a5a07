/* Users are told here what stops a program's packets. Only the server may call this. */
#pragma once

#include "model/fabric.h"

/* It returns the words, which the caller frees, or null if packets get there and back. */
char *path_obstacle(const struct fabric *fabric, const struct port *from, const struct port *to,
                    uint16_t pkey);
