// SPDX-License-Identifier: Apache-2.0
/* Reads a text file as UTF-8. It detects UTF-16 by the byte order mark, and converts it. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

/* To start reading, set `in` and leave the rest zero. */
struct text_file {
	FILE *in;
	bool started;
	/* A read failed with EINTR. That ends the input, perhaps in the middle of a line. */
	bool interrupted;
	bool is_utf16, is_big_endian;
};

/* "-" is standard input. On failure, logs the reason and returns NULL. */
FILE *text_file_open(const char *path);
/* Appends the next chunk. Returns 1, 0 at the end, or a negative errno: -EILSEQ for bad UTF-16. */
int text_file_read(struct text_file *file, struct bytes *text);
