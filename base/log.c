// SPDX-License-Identifier: Apache-2.0
#include "base/log.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/text.h"

static bool progress_shown;

void log_progress(const char *line)
{
	struct winsize window = {};

	if (!line && !progress_shown)
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	/* Cut it to the terminal's width, since a line that wraps cannot be redrawn. */
	fprintf(stderr, "\r%.*s\033[K", (window.ws_col ?: 80) - 1, line ?: "");
	progress_shown = line;
}

static void log_to_stderr(int priority, const char *event, const char *rail, const char *message)
{
	log_progress(NULL);
	fprintf(stderr, "railtrace: %s%s\n", priority == LOG_WARNING ? "warning: " : "", message);
}

static log_target *current_target = log_to_stderr;

void log_redirect(log_target *target)
{
	current_target = target;
}

void log_event(int priority, const char *event, const char *rail, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGS(format);
	AUTO_FREE char *safe = text_for_terminal(message);

	current_target(priority, event, rail, safe);
}
