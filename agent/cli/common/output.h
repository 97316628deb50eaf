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

struct file_sink;

/* A file that a command writes from start to end. */
struct output_job {
	const char *path;
	/* Logs its own errors, but not the file's. On failure an older file stays as it is. */
	int (*fill)(struct file_sink *sink, void *context);
	void *context;
	bool compress;
	/* Logs "wrote PATH" if a regular file is there in the end. */
	bool announce;
};

/* Returns the exit status. */
int output_write_file(const struct output_job *job);
