#pragma once

#include "cli/command.h"
#include "guest/supervisor.h"

/* It becomes the program or the user's shell, and returns the exit status if it cannot. */
int become_program(const struct arguments *arguments, const char *name, uint32_t host);
/* It finds the index of a host, or for null that of the default host. */
bool machine_index(const char *fabric, const char *host, uint32_t *index, struct error *error);
/* It does the same for --host, or else for $SIM_HOST. */
bool find_host(const struct arguments *arguments, uint32_t *index, struct error *error);

/* It works like fork(), and says why if it fails. The child dies with this process. */
pid_t child_start(void);
/* It passes signals on, serves `supervisor` unless that is null, and returns a waitpid() status. */
int child_wait(pid_t child, struct supervisor *supervisor);
/* This process dies of the same signal as the child, or the child's exit status is returned. */
int child_end_as(int status);

/* It makes orphans children of this process. Call it before anything is started. */
void descendants_adopt(void);
void descendants_end(void);
