#pragma once

#include "cli/command.h"
#include "guest/supervisor.h"

struct guest;

/* These become a program, or return an exit status. The first defaults to the user's shell. */
int become_program(const struct arguments *arguments, const struct guest *guest);
/* This one is for a process that is on its host already. */
int start_program(char **words, bool is_supervised);
/* The preload starts a program through these. ssh's `path` may be null, for the one in PATH. */
int run_supervised(const char *path, char *const words[]);
int run_ssh(const char *path, char **words);

char *user_shell(void);

/* It returns in the process that is to become the program, or says why not and returns false. */
bool supervise(bool stays_parent);

/* It finds a host, or for null the default one. */
bool find_machine(const char *fabric, const char *host, struct guest *guest, struct error *error);
/* It does the same for --host, or else for $SIM_HOST. */
bool find_host(const struct arguments *arguments, struct guest *guest, struct error *error);

/* It works like fork(), and says why if it fails. The child dies with this process. */
pid_t child_start(void);
/*
 * It drops the standard descriptors up to one, and the others but for `kept`, so that their other
 * ends notice when the child closes them.
 */
void let_go_of(int last_standard, int kept);
/* It passes signals on, serves `supervisor` unless that is null, and returns a waitpid() status. */
int child_wait(pid_t child, struct supervisor *supervisor);
/* This process dies of the same signal as the child, or the child's exit status is returned. */
int child_end_as(int status);

/* It makes orphans children of this process. Call it before anything is started. */
void descendants_adopt(void);
void descendants_end(void);
