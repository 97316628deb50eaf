// SPDX-License-Identifier: Apache-2.0
#include "base/child.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process.h"

#define NEEDS_NO_QUOTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./"
#define QUOTED_QUOTE "'\\''"
#define GRACE_NS (5 * NS_PER_S)
#define KILL_TIMEOUT_NS (500 * NS_PER_MS)
#define GRACE_POLL_US 5000

/*
 * Leaves a watcher in the process group, which waits for the end of its standard input, and then
 * runs the line in $1.
 */
static const char group_script[] = "exec 3<&0; "
				   "( (trap '' TERM; read -r _ <&3; kill -s TERM 0; sleep 1; kill "
				   "-s KILL 0) & ) >/dev/null 2>&1; "
				   "exec sh -c \"$1\" 3<&-";

static pid_t spawn(char *const *argv, struct child_files files, int flags)
{
	/* The limit on open files is the whole process's, so only one thread may switch it. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	const struct inheritance *inheritance = process_inherited_state();
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, files.in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files.out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, files.err, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &inheritance->mask);
	posix_spawnattr_setsigdefault(&attributes, &inheritance->ignored_by_us);
	posix_spawnattr_setflags(&attributes,
				 (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | flags));
	pthread_mutex_lock(&lock);
	process_use_inherited_limits();

	int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv, environ);

	process_restore_own_limits();
	pthread_mutex_unlock(&lock);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error ? -error : child;
}

pid_t child_start(char *const *argv, struct child_files files)
{
	return spawn(argv, files, 0);
}

int child_poll(pid_t child)
{
	int status;

	if (waitpid(child, &status, WNOHANG) != child)
		return -1;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_terminate(pid_t child)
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

pid_t child_start_group(const char *line, struct child_files files)
{
	char *argv[] = { "sh", "-c", (char *)group_script, "sh", (char *)line, NULL };
	/* A sampler's real-time priority must not pass on. The attributes' policy is the normal
	 * one. */
	int reset = sched_getscheduler(0) == SCHED_FIFO ? POSIX_SPAWN_SETSCHEDULER : 0;

	return spawn(argv, files, POSIX_SPAWN_SETSID | reset);
}

int child_await(pid_t child, int64_t timeout_ns)
{
	for (int64_t deadline_ns = now_ns() + timeout_ns;; usleep(GRACE_POLL_US)) {
		siginfo_t info = {};

		if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
		    info.si_pid)
			return info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
		if (now_ns() >= deadline_ns)
			return -1;
	}
}

/* The child is reaped last, since until then no other group can get its id. */
void child_kill_group(pid_t child)
{
	kill(-child, SIGKILL);
	child_await(child, KILL_TIMEOUT_NS);
	child_poll(child);
}

char *shell_quote(const char *word)
{
	if (*word && !word[strspn(word, NEEDS_NO_QUOTES)])
		return xstrdup(word);

	char *quoted = xcalloc(strlen(word) + 1, strlen(QUOTED_QUOTE)), *out = quoted;

	*out++ = '\'';
	for (; *word; word++)
		out = stpcpy(out, *word == '\'' ? QUOTED_QUOTE : (char[]){ *word, 0 });
	*out = '\'';
	return quoted;
}
