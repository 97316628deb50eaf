// SPDX-License-Identifier: Apache-2.0
/* The signals that end a command in good order, in place of killing it. */
#pragma once

#include <stdbool.h>

/* Blocks them, and SIGCHLD if asked. Returns a signalfd, or an error. */
int stop_signals_catch(bool with_children);
/* Lets them end the program again. Returns whether one had come and was not yet taken. */
bool stop_signals_release(int fd);
