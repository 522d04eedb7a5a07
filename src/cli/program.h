#pragma once

#include "cli/command.h"
#include "guest/supervisor.h"

/*
 * Becomes the program, or the user's shell. Returns the status to exit with if it cannot.
 */
int become_program(const struct arguments *arguments, const char *name, uint32_t host);
/* The index of a host, or for NULL of the default. */
bool machine_index(const char *fabric, const char *host, uint32_t *index, struct error *error);
/* That of --host, else of $SIM_HOST. */
bool find_host(const struct arguments *arguments, uint32_t *index, struct error *error);

/* Like fork(), and says why if it fails. The child dies with this process. */
pid_t child_start(void);
/* Passes signals on, and serves `supervisor` (or NULL). Returns a status as waitpid() gives it. */
int child_wait(pid_t child, struct supervisor *supervisor);
/* Dies of the same signal, or returns the same exit status. */
int child_end_as(int status);

/* Call it before anything is started. From then on orphans become children of this process. */
void descendants_adopt(void);
/* Ends all that is left of them. */
void descendants_end(void);
