// SPDX-License-Identifier: Apache-2.0
#include "base/log.h"

#include <stdbool.h>
#include <stdio.h>

#include "base/text.h"

static bool progress_shown;

void log_progress(const char *line)
{
	if (line || progress_shown)
		fprintf(stderr, "\r%s\033[K", line ?: "");
	progress_shown = line;
}

void log_message(int priority, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *safe = text_for_terminal(message);

	log_progress(NULL);
	fprintf(stderr, "railtrace: %s%s\n", priority == LOG_WARNING ? "warning: " : "", safe);
}
