// SPDX-License-Identifier: Apache-2.0
/* A trace file that only ever holds whole blocks, and replaces an older one only when told to. */
#pragma once

#include "proto/sink.h"

struct file_sink {
	struct sink sink;
	int fd;
	/* The first error, after which nothing more is written. */
	int error;
	uint64_t size;
	/* NULL unless blocks are compressed. */
	struct deflater *deflater;
	/* Until it is published, a regular file lies beside its place under another name. */
	char *path, *temporary_path;
};

/* "-" is standard output. On failure there is nothing to close. */
int file_sink_open(struct file_sink *file, const char *path);
/* Has each block written as one compressed packet. */
void file_sink_compress(struct file_sink *file);
/* Gives the file its name, in place of any older one. */
int file_sink_publish(struct file_sink *file);
/* Removes a file that was never published. Gives the first error, if there was one. */
int file_sink_close(struct file_sink *file);
