// SPDX-License-Identifier: Apache-2.0
#include "base/child.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process.h"

#define GRACE_NS (5 * NS_PER_S)
#define GRACE_POLL_US 5000

pid_t child_start(char *const *argv, struct child_files files)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	const struct inheritance *inheritance = process_inheritance();
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, files.in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files.out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files.err, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &inheritance->mask);
	posix_spawnattr_setsigdefault(&attributes, &inheritance->ignored_by_us);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	process_use_inherited_limits();

	int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv, environ);

	process_use_own_limits();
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

int child_end(pid_t child)
{
	int64_t deadline_ns = now_ns() + GRACE_NS;
	int status;

	kill(child, SIGTERM);
	while ((status = child_poll(child)) < 0) {
		if (now_ns() > deadline_ns) {
			kill(child, SIGKILL);
			return 128 + SIGKILL;
		}
		usleep(GRACE_POLL_US);
	}
	return status;
}
