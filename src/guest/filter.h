#pragma once

#include <seccomp.h>

/*
 * It loads a filter with these flags of seccomp(), which libseccomp would choose otherwise. It
 * returns what that call does, or -errno.
 */
int filter_load(scmp_filter_ctx filter, unsigned flags);
