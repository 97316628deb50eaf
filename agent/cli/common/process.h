// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sched.h>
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
/* Keeps it to one CPU. Call it before there are threads. */
int process_pin(int cpu);
/* Around the start of a child: takes back the limit on files and the pinning, and renews them. */
void process_relax(void);
void process_resume(void);
