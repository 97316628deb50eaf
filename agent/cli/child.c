// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"

#define GRACE_NS (5 * NS_PER_S)
#define GRACE_POLL_US 5000

static struct rlimit original_files, raised_files;
static sigset_t original_mask, ignored_by_us;

void process_prepare(void)
{
	/* A closed pipe and a file size limit are errors to report, not ways to die. */
	static const int signals[] = { SIGPIPE, SIGXFSZ };

	/* Were one of these closed, a trace could take its number and get messages written into it.
	 */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", O_RDWR); // NOLINT(android-cloexec-open)
	sigprocmask(SIG_BLOCK, NULL, &original_mask);
	sigemptyset(&ignored_by_us);
	FOR_EACH(number, signals, COUNT_OF(signals))
		if (signal(*number, SIG_IGN) != SIG_IGN)
			sigaddset(&ignored_by_us, *number);
	/* If it is ignored, a child's status is thrown away. */
	(void)signal(SIGCHLD, SIG_DFL);

	/* Each attribute stays open, and the usual limit is 1,024. */
	getrlimit(RLIMIT_NOFILE, &original_files);
	raised_files = (struct rlimit){ original_files.rlim_max, original_files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &raised_files);
}

pid_t child_start(char *const *argv, int stdout_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &original_mask);
	posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	setrlimit(RLIMIT_NOFILE, &original_files);

	int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv, environ);

	setrlimit(RLIMIT_NOFILE, &raised_files);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error ? -error : child;
}

int child_poll(pid_t child)
{
	int status;

	if (waitpid(child, &status, WNOHANG) != child)
		return -1;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_end(pid_t child)
{
	int64_t deadline_ns = now_ns() + GRACE_NS;

	kill(child, SIGTERM);
	while (child_poll(child) < 0) {
		if (now_ns() > deadline_ns) {
			kill(child, SIGKILL);
			return;
		}
		usleep(GRACE_POLL_US);
	}
}
