// SPDX-License-Identifier: Apache-2.0
/* Messages for people, on stderr. Control characters in them are shown, never obeyed. */
#pragma once

#include <syslog.h>

#include "base/alloc.h"

/* `event` and `rail` become fields in the journal. Either may be NULL, but a rail needs an event.
 */
void log_event(int priority, const char *event, const char *rail, const char *format, ...)
	PRINTF(4, 5);

#define log_message(priority, ...) log_event(priority, NULL, NULL, __VA_ARGS__)
#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/* Draws a line that the next one, or the next message, replaces. NULL removes it. */
void log_progress(const char *line);

typedef void log_target(int priority, const char *event, const char *rail, const char *message);
/* Sends messages there in place of stderr. */
void log_redirect(log_target *target);
