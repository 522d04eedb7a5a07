#pragma once

#include "model/fabric.h"

/*
 * It maps the image of the fabric in `folder`, as a reader, and has the server write the files of
 * `host`. It returns 0 or -errno.
 */
int host_attach(struct fabric *fabric, const char *folder, uint32_t host);
