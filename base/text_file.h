// SPDX-License-Identifier: Apache-2.0
/* Reads text as editors and shells save it: with a byte order mark or none, in UTF-8 or UTF-16. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

/* Zeroed but for `in`, it is at the start. */
struct text_file {
	FILE *in;
	bool started;
	/* A read failed with EINTR. That is the end, but the last line may be cut. */
	bool interrupted;
	/* An iconv_t, or NULL if the bytes are passed on as they are. */
	void *decoder;
};

/* "-" is standard input. Logs why if it gives NULL. */
FILE *text_file_open(const char *path);
/* Leaves `in` open. */
void text_file_done(struct text_file *file);
/* Appends some more of the text. Gives 1, 0 at the end, or an error: -EILSEQ for broken UTF-16. */
int text_file_read(struct text_file *file, struct bytes *text);
