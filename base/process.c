// SPDX-License-Identifier: Apache-2.0
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/loop.h"
#include "base/text.h"
#include "base/thread.h"

static struct inheritance inheritance;
static cpu_set_t inherited_cpus, own_cpus;

const struct inheritance *process_inherited_state(void)
{
	return &inheritance;
}

/* We keep every sysfs attribute open, and the usual limit is only 1,024 files. */
static void raise_file_limit(void)
{
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inheritance.files.rlim_max, inheritance.files.rlim_max });
}

int process_pin_to_cpu(int cpu)
{
	CPU_SET((size_t)cpu, &own_cpus);
	return sched_getaffinity(0, sizeof(inherited_cpus), &inherited_cpus) < 0 ||
			       sched_setaffinity(0, sizeof(own_cpus), &own_cpus) < 0
		       ? -errno
		       : 0;
}

void process_use_inherited_limits(void)
{
	setrlimit(RLIMIT_NOFILE, &inheritance.files);
	if (CPU_COUNT(&own_cpus))
		sched_setaffinity(0, sizeof(inherited_cpus), &inherited_cpus);
}

void process_restore_own_limits(void)
{
	raise_file_limit();
	if (CPU_COUNT(&own_cpus))
		sched_setaffinity(0, sizeof(own_cpus), &own_cpus);
}

void process_init(void)
{
	/* Report a closed pipe or a file size limit as a write error instead of dying. */
	static const int signals[] = { SIGPIPE, SIGXFSZ };
	static const int crashes[] = { CRASH_SIGNALS };
	sigset_t unblocked;

	/* If one of 0 to 2 stayed closed, a trace file could reuse it and get our messages. */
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
	/* If SIGCHLD is ignored, the kernel discards a child's exit status. */
	signal(SIGCHLD, SIG_DFL);
	getrlimit(RLIMIT_NOFILE, &inheritance.files);
	raise_file_limit();
}

char *boot_id_read(void)
{
	AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char id[64] = "";

	return fd >= 0 && read(fd, id, sizeof(id) - 1) > 0 ? text_trim(xstrdup(id)) : NULL;
}

int process_catch_stop_signals(bool with_children)
{
	/* Under nohup, or in a script's background, these are ignored and must stay so. */
	static const int unless_ignored[] = { SIGHUP, SIGQUIT };
	int signals[6] = { SIGINT, SIGTERM }, *next = &signals[2];
	struct sigaction action;

	if (with_children)
		*next++ = SIGCHLD;
	FOR_EACH(number, unless_ignored, COUNT_OF(unless_ignored))
		if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			*next++ = *number;
	return loop_catch_signals(signals);
}

bool process_release_stop_signals(int fd)
{
	bool pending = false;

	for (int number; (number = loop_take_signal(fd));)
		pending |= number != SIGCHLD;
	pthread_sigmask(SIG_SETMASK, &inheritance.mask, NULL);
	return pending;
}
