// SPDX-License-Identifier: Apache-2.0
/* Writes a command's result to standard output or to a file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints the JSON to stdout, and frees it. */
void output_print_json(json_t *result);

struct file_sink;

/* A file that a command writes from start to end. */
struct output_job {
	const char *path;
	/*
	 * Writes the content, and logs any error except a write error. If it fails, an existing
	 * file is left unchanged.
	 */
	int (*fill)(struct file_sink *sink, void *context);
	void *context;
	bool compress;
	/* If true, "wrote PATH" is logged after a regular file is written. */
	bool announce;
};

/* Creates the file at job->path, and fills it by calling job->fill. Returns the exit status. */
int output_write_file(const struct output_job *job);
