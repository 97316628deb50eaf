// SPDX-License-Identifier: Apache-2.0
/* Catches a call whose output would destroy something. Each check ends the program if it fails. */
#pragma once

#include <argp.h>

/* `path`, after -o, must be given and must not send a trace to a terminal. */
void output_check_trace_path(struct argp_state *state, const char *path);
/* `what` names the input in the message, as in "the trace". */
void output_check_not_input(const char *path, const char *input, const char *what);
/* For text, which never replaces a trace: that is a swapped or forgotten argument. */
void output_check_not_trace(const char *path);
/* For a trace, which never replaces other data in a file whose name ends as `example` does. */
void output_check_not_named_like(const char *path, const char *example);
void output_check_not_flight_file(const char *path);
/* For `record` and `stat`, whose inputs are the configuration and the command's. Takes NULL. */
void output_check_measurement(const char *path, char *const *command);
