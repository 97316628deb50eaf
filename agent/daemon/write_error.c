// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/write_error.h"

#include "base/log.h"
#include "base/text.h"

void write_error_set(char **error, const char *format, ...)
{
	AUTO_FREE char *before = *error;
	va_list args;

	va_start(args, format);
	*error = xvasprintf(format, args);
	va_end(args);
	if (!before || !text_equal(before, *error))
		log_event(LOG_ERR, "write_failed", NULL, "%s", *error);
}

void write_error_clear(char **error)
{
	free(*error);
	*error = NULL;
}
