// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <pthread.h>
#include <signal.h>

/* The signals that a fault in a thread raises. No thread may block them. */
#define CRASH_SIGNALS SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP

/* Lets the crash handler run after the calling thread's stack has overflowed. */
void thread_set_signal_stack(void);
/* Starts a thread with all signals blocked except CRASH_SIGNALS. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);
/* Gives the thread real-time (SCHED_FIFO) priority. Returns 0 or a negative errno. */
int thread_make_realtime(pthread_t thread);
/* Returns 0 if this process may use real-time priority, or else a negative errno. */
int thread_check_realtime(void);
/* Blocks the signals that a new thread must not take. Returns the mask that it replaces. */
sigset_t thread_block_signals(void);
