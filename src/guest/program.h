#pragma once

#include <stdbool.h>

/*
 * Whether a command line starts a program that makes its own system calls, which no preload sees:
 * a static one, or one in Go. Its first few words count, so that `timeout 5 exporter` is known too.
 */
bool command_bypasses_libc(char *const argv[]);
