// SPDX-License-Identifier: Apache-2.0
/* Writes a command's result to standard output or to a file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints the JSON to stdout, and frees it. */
void output_json(json_t *result);

struct file_sink;

/* A file that a command writes from start to end. */
struct output_job {
	const char *path;
	/* Writes the content, and logs any error but a write error. On failure, an old file is
	 * kept. */
	int (*fill)(struct file_sink *sink, void *context);
	void *context;
	bool compress;
	/* Logs "wrote PATH" if the result is a regular file. */
	bool announce;
};

/* Returns the exit status. */
int output_write_file(const struct output_job *job);
