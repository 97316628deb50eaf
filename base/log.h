// SPDX-License-Identifier: Apache-2.0
/* Logs messages for the user, to stderr by default. Control characters are escaped as \xNN. */
#pragma once

#include <syslog.h>

#include "base/alloc.h"

/* `event` and `rail` become journal fields. Both may be NULL, but `rail` needs `event`. */
void log_event(int priority, const char *event, const char *rail, const char *format, ...)
	PRINTF(4, 5);

#define log_message(priority, ...) log_event(priority, NULL, NULL, __VA_ARGS__)
#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/* Shows a progress line, which the next call or log message replaces. NULL erases it. */
void log_progress(const char *line);

typedef void log_target(int priority, const char *event, const char *rail, const char *message);
/* Sends all later messages to `target` instead of stderr. */
void log_redirect(log_target *target);
