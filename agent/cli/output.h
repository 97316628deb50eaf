// SPDX-License-Identifier: Apache-2.0
/* What the commands' results have in common. */
#pragma once

#include <argp.h>
#include <jansson.h>
#include <stdbool.h>

/* The options and parser of a command whose only flag is --json. Its input is a bool. */
extern const struct argp_option json_flag[];
error_t json_flag_parse(int key, char *text, struct argp_state *state);

/* Prints it to stdout, and takes it over. */
void output_json(json_t *result);
/* Logs the cause and the cure. */
void output_tell_error(const char *path, int error);
/* Ends the program with a message if `path`, after -o, would send a trace to a terminal. */
void output_check_trace_path(struct argp_state *state, const char *path);
bool output_is_input(const char *path, const char *input);
/* Ends the program with a message if writing there would replace the trace that is being read. */
void output_check_not_input(const char *path, const char *input);

struct file_sink;

/* Gives the exit status. If `fill` fails, it has logged why, and an older file stays as it is. */
int output_write_file(const char *path, int (*fill)(struct file_sink *file, void *context),
		      void *context);
