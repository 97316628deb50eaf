// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/process.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "hal/undo_log.h"

static struct inheritance inheritance;
static cpu_set_t inherited_cpus, own_cpus;

const struct inheritance *process_inheritance(void)
{
	return &inheritance;
}

/* Each attribute stays open, and the usual limit is 1,024. */
static void raise_file_limit(void)
{
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inheritance.files.rlim_max, inheritance.files.rlim_max });
}

int process_pin(int cpu)
{
	CPU_SET((size_t)cpu, &own_cpus);
	return sched_getaffinity(0, sizeof(inherited_cpus), &inherited_cpus) < 0 ||
			       sched_setaffinity(0, sizeof(own_cpus), &own_cpus) < 0
		       ? -errno
		       : 0;
}

void process_relax(void)
{
	setrlimit(RLIMIT_NOFILE, &inheritance.files);
	if (CPU_COUNT(&own_cpus))
		sched_setaffinity(0, sizeof(inherited_cpus), &inherited_cpus);
}

void process_resume(void)
{
	raise_file_limit();
	if (CPU_COUNT(&own_cpus))
		sched_setaffinity(0, sizeof(own_cpus), &own_cpus);
}

void process_prepare(void)
{
	/* A closed pipe and a file size limit are errors to report, not ways to die. */
	static const int signals[] = { SIGPIPE, SIGXFSZ };
	static const int crashes[] = { CRASH_SIGNALS };
	sigset_t unblocked;

	/* Were one of these closed, a trace could take its number and get messages written into it.
	 */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
	sigemptyset(&unblocked);
	FOR_EACH(number, crashes, COUNT_OF(crashes))
		sigaddset(&unblocked, *number);
	sigprocmask(SIG_UNBLOCK, &unblocked, &inheritance.mask);
	thread_set_signal_stack();
	sigemptyset(&inheritance.ignored_by_us);
	FOR_EACH(number, signals, COUNT_OF(signals))
		if (signal(*number, SIG_IGN) != SIG_IGN)
			sigaddset(&inheritance.ignored_by_us, *number);
	/* If it is ignored, a child's status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
	getrlimit(RLIMIT_NOFILE, &inheritance.files);
	raise_file_limit();
}
