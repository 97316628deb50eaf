// SPDX-License-Identifier: Apache-2.0
/* Checks that a command's output would not overwrite other data. A failed check exits. */
#pragma once

/* Checks that -o was given, and that it does not send a trace to a terminal. */
void output_check_trace_path(const char *path);
/* Checks that `path` and `input` differ. `what` names the input in the message: "the trace". */
void output_check_not_input(const char *path, const char *input, const char *what);
/* Exits if `path` is an existing trace, which suggests a swapped or forgotten argument. */
void output_check_not_trace(const char *path);
/* Exits if `path` has the same extension as `example`, and holds data that is not a trace. */
void output_check_not_named_like(const char *path, const char *example);
void output_check_not_flight_file(const char *path);
/* Checks that a trace will not overwrite the configuration or an input of `command` (or NULL). */
void output_check_not_config_or_command_input(const char *path, char *const *command);
