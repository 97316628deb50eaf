// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <signal.h>
#include <sys/resource.h>

/* How the process was before, which is how a child must find it. */
struct inheritance {
	struct rlimit files;
	sigset_t mask, ignored_by_us;
};

/* Sets the process up for every command. */
void process_prepare(void);
const struct inheritance *process_inheritance(void);
void process_raise_file_limit(void);
