// SPDX-License-Identifier: Apache-2.0
/* The signals that end a command in good order, in place of killing it. */
#pragma once

#include <stdbool.h>

/* Blocks them, and SIGCHLD if asked. Returns a signalfd, or an error. */
int stop_signals_catch(bool with_children);
/* Takes the signals that are waiting, and lets later ones end the program again. */
void stop_signals_release(int fd);
