// SPDX-License-Identifier: Apache-2.0
/* This process's signals and limits, and what they were when it started. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

/* The state that the process started with. A child must start with the same. */
struct inheritance {
	struct rlimit files;
	sigset_t mask, ignored_by_us;
};

/* Sets up signals, the standard descriptors and the limit on open files. Call it first. */
void process_init(void);
const struct inheritance *process_inherited_state(void);
/* Pins the process to one CPU. Call it before starting threads. */
int process_pin_to_cpu(int cpu);
/* Call these before and after starting a child. They set the open file limit and CPU affinity. */
void process_use_inherited_limits(void);
void process_restore_own_limits(void);

/* Returns the kernel's UUID for this boot, which the caller frees, or NULL. */
char *boot_id_read(void);

/* Blocks the signals that ask us to exit, and SIGCHLD if asked. Returns a signalfd, or an error. */
int process_catch_stop_signals(bool with_children);
/* Unblocks the signals that ask us to exit. Returns whether one was pending on the signalfd. */
bool process_release_stop_signals(int fd);
