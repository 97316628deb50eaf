// SPDX-License-Identifier: Apache-2.0
#include "base/loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/alloc.h"
#include "base/clock.h"

void loop_add(struct loop *loop, struct watch *watch, int fd, void (*ready)(struct watch *watch))
{
	*watch = (struct watch){ .fd = fd, .events = POLLIN, .deadline_ns = NEVER, .ready = ready };
	LIST_INSERT_HEAD(&loop->watches, watch, link);
}

void loop_remove(struct watch *watch)
{
	if (watch->ready)
		LIST_REMOVE(watch, link);
	watch->ready = NULL;
}

static void wait_for_events(struct loop *loop, int64_t deadline_ns)
{
	struct watch *watch;
	size_t count = 0;

	LIST_FOREACH(watch, &loop->watches, link) {
		if (watch->prepare)
			watch->prepare(watch);
		count++;
	}

	struct pollfd fds[count + 1], *fd = fds;

	LIST_FOREACH(watch, &loop->watches, link) {
		*fd++ = (struct pollfd){ watch->fd, watch->events, 0 };
		deadline_ns = MIN(deadline_ns, watch->deadline_ns);
	}

	int64_t now = now_ns();
	struct timespec timeout = timespec_from_ns(MAX(deadline_ns - now, 0));

	ppoll(fds, count, deadline_ns == NEVER ? NULL : &timeout, NULL);
	now = now_ns();
	fd = fds;
	LIST_FOREACH(watch, &loop->watches, link)
		watch->pending = fd++->revents || watch->deadline_ns <= now;
}

/* A callback may add or remove any watch, so each call searches the list from the start. */
static bool call_one_pending_watch(struct loop *loop)
{
	struct watch *watch;

	LIST_FOREACH(watch, &loop->watches, link) {
		if (!watch->pending)
			continue;
		watch->pending = false;
		if (watch->deadline_ns <= now_ns())
			watch->deadline_ns = NEVER;
		watch->ready(watch);
		return true;
	}
	return false;
}

void loop_run(struct loop *loop)
{
	while (!loop->quit)
		if (!call_one_pending_watch(loop))
			wait_for_events(loop, NEVER);
	loop->quit = false;
}

void loop_run_until_idle(struct loop *loop, int64_t deadline_ns)
{
	bool busy = true;

	while ((busy || loop->task_count) && now_ns() < deadline_ns) {
		wait_for_events(loop, loop->task_count ? deadline_ns : 0);
		for (busy = false; call_one_pending_watch(loop);)
			busy = true;
	}
}

static void add_signal_if_unhandled(sigset_t *set, int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
		sigaddset(set, number);
}

int loop_catch_signals(const int *signals)
{
	static const int others[] = { SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM,
				      SIGPROF, SIGXCPU, SIGIO,	 SIGPWR,  SIGSTKFLT };
	sigset_t set;

	sigemptyset(&set);
	FOR_EACH(number, others, COUNT_OF(others))
		add_signal_if_unhandled(&set, *number);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		add_signal_if_unhandled(&set, number);
	for (; *signals; signals++)
		sigaddset(&set, *signals);
	pthread_sigmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int loop_take_signal(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}
