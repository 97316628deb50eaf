// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/stop_signals.h"

#include "agent/cli/common/process.h"
#include "base/alloc.h"
#include "base/loop.h"

int stop_signals_catch(bool with_children)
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

bool stop_signals_release(int fd)
{
	bool came = false;

	for (int number; (number = loop_take_signal(fd));)
		came |= number != SIGCHLD;
	pthread_sigmask(SIG_SETMASK, &process_inheritance()->mask, NULL);
	return came;
}
