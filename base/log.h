// SPDX-License-Identifier: Apache-2.0
/* Messages for people, on stderr. Control characters in them are shown, never obeyed. */
#pragma once

#include <syslog.h>

#include "base/alloc.h"

void log_message(int priority, const char *format, ...) PRINTF(2, 3);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)

/* Draws a line that the next one, or the next message, replaces. NULL removes it. */
void log_progress(const char *line);
