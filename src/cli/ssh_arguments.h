/* This is what a command line of OpenSSH's client asks for, as far as an emulated host cares. */
#pragma once

#include "base/memory.h"

struct ssh_arguments {
	char *destination; /* It has no user or port, and is null if nothing is to be run. */
	char **command;    /* The words end with null. */
	const char *configured_command; /* It may be null. */
	bool has_no_input, goes_behind, is_subsystem;
	const char *
		refused; /* It names what was asked for and needs a real connection, if anything. */
	ARRAY(char *) sent_variables, set_variables;
};

/* The first word is the program's name. The result lasts as long as the process. */
void ssh_arguments_parse(struct ssh_arguments *given, char **words);
