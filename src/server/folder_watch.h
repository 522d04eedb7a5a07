/* A server whose folder is deleted or moved could never be reached again, so it stops. */
#pragma once

#include "server/server.h"

void folder_watch_start(struct server *server);
/* The watch need not have been started. */
void folder_watch_stop(struct server *server);
