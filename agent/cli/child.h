// SPDX-License-Identifier: Apache-2.0
/* The user's command, which must run as it would have without us. */
#pragma once

#include <sys/types.h>

/* Gives the child's id, or why it could not be run. `stdout_fd` becomes its standard output. */
pid_t child_start(char *const *argv, int stdout_fd);
/* Gives -1 while it runs, then its status as a shell would. */
int child_poll(pid_t child);
/* Asks it to end, and kills it if it has not after a few seconds. Gives its status. */
int child_end(pid_t child);
