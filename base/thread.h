// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <pthread.h>

/* The signals that a fault in a thread raises. No thread may block them. */
#define CRASH_SIGNALS SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP

/* Lets the crash handler run after the calling thread's stack has overflowed. */
void thread_set_signal_stack(void);
/* Starts a thread that takes no signals but those of a crash. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);
/* Has it run ahead of all ordinary threads. */
int thread_make_realtime(pthread_t thread);
/* Whether this process may do so, or why not. */
int thread_check_realtime(void);
