// SPDX-License-Identifier: Apache-2.0
#include "agent/core/thread.h"

#include <signal.h>

/* The default of 8 MiB would exhaust a 32-bit address space long before the limit on rails. */
#define STACK_SIZE ((size_t)512 * 1024)

/* Just below the kernel's interrupt threads, which a read may be waiting for. */
#define REALTIME_PRIORITY 49

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	/* A crash must still reach a sanitizer's or a debugger's handler. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(thread, &attributes, run, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (!error)
		pthread_setname_np(*thread, name);
	return -error;
}

int thread_make_realtime(pthread_t thread)
{
	return -pthread_setschedparam(thread, SCHED_FIFO,
				      &(struct sched_param){ REALTIME_PRIORITY });
}

int thread_check_realtime(void)
{
	struct sched_param before;
	int policy;

	pthread_getschedparam(pthread_self(), &policy, &before);
	return thread_make_realtime(pthread_self())
		       ?: -pthread_setschedparam(pthread_self(), policy, &before);
}
