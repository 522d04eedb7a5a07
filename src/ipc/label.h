/*
 * A descriptor that stands for a file of a host is labelled with that file's path, so whoever gets
 * it by dup, exec or a message can tell what it is. The label is in the name of a memfd, of a
 * removed folder, or of a socket. The functions that make one return it, or -errno.
 */
#pragma once

#include "base/util.h"

#define LABEL_MAX 160

/* It heeds only O_CLOEXEC among the flags of open(). */
int label_make_file(const char *label, int flags);
/* The folder is empty, and has no place in any tree. It is made in `spare` if /dev/shm fails. */
int label_make_folder(const char *label, int flags, const char *spare);
/* It replaces the target of a link in /proc with its label, and returns false if it has none. */
bool label_from_link(char *target);

/* It returns 0 or -errno. */
int label_put_on_socket(int fd, const char *label);
bool label_from_socket(int fd, char label[LABEL_MAX]);
