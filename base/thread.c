// SPDX-License-Identifier: Apache-2.0
#include "base/thread.h"

#include <signal.h>

#include "base/alloc.h"

/* With the default of 8 MiB, a few hundred threads would exhaust a 32-bit address space. */
#define STACK_SIZE ((size_t)512 * 1024)
#define SIGNAL_STACK_SIZE ((size_t)64 * 1024)

/* One below the priority of the kernel's interrupt threads, which a read may be waiting for. */
#define REALTIME_PRIORITY 49

struct thread_entry {
	void *(*run)(void *context);
	void *context;
};

static _Thread_local void *signal_stack;

void thread_set_signal_stack(void)
{
	stack_t old;

	/* Keep any signal stack that is already set, as by a sanitizer. */
	if (sigaltstack(NULL, &old) < 0 || !(old.ss_flags & SS_DISABLE))
		return;
	/* The pages use no RAM until they are touched. */
	signal_stack = xreallocarray(NULL, SIGNAL_STACK_SIZE, 1);
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = SIGNAL_STACK_SIZE }, NULL);
}

static void *run_thread(void *context)
{
	struct thread_entry start = *(struct thread_entry *)context;

	free(context);
	thread_set_signal_stack();

	void *result = start.run(start.context);

	if (signal_stack)
		sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	free(signal_stack);
	return result;
}

sigset_t thread_block_signals(void)
{
	static const int crashes[] = { CRASH_SIGNALS };
	sigset_t all, before;

	sigfillset(&all);
	/* If a crash signal is blocked, the kernel ends the process without calling its handler. */
	FOR_EACH(number, crashes, COUNT_OF(crashes))
		sigdelset(&all, *number);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	return before;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context)
{
	struct thread_entry *start = xcalloc(1, sizeof(*start));
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	*start = (struct thread_entry){ run, context };

	sigset_t before = thread_block_signals();
	int error = pthread_create(thread, &attributes, run_thread, start);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (error)
		free(start);
	else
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
