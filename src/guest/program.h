#pragma once

/*
 * It tells whether a command starts a static or Go program, whose system calls no preload sees. The
 * first few words count, so that `timeout 5 exporter` is known too.
 */
bool command_bypasses_libc(char *const argv[]);
