/* An open rdma_cm device is a connection to the server, which keeps all of its state. */
#pragma once

#include <sys/types.h>

/* It returns `size` or -errno. It is a cancellation point only while it waits for an event. */
ssize_t cm_file_write(int fd, const void *bytes, size_t size);
/* A close does not wait for the server, or rping's other thread would find its file gone. */
void cm_file_closing(void);
