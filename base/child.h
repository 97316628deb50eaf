// SPDX-License-Identifier: Apache-2.0
/* The user's command, which must run as it would have without us. */
#pragma once

#include <sys/types.h>

/* What become its standard input, output and error. */
struct child_files {
	int in, out, err;
};

/* Gives the child's id, or why it could not be run. */
pid_t child_start(char *const *argv, struct child_files files);
/* Gives -1 while it runs, then its status as a shell would. */
int child_poll(pid_t child);
/* Asks it to end, and kills it if it has not after a few seconds. Gives its status. */
int child_end(pid_t child);
