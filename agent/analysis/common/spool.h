// SPDX-License-Identifier: Apache-2.0
/* Records that are written once and then read in order, in a temporary file if there are many. */
#pragma once

#include "base/bytes.h"

/* A zeroed struct is empty. */
struct spool {
	struct bytes buffer;
	bool has_file, is_reading;
	int fd, error;
	/* How much of the buffer has been read. */
	size_t position;
};

void spool_done(struct spool *spool);

void spool_write(struct spool *spool, const void *data, size_t size);
/* Ends the writing, and goes back to the start. */
void spool_rewind(struct spool *spool);
/* Returns false at the end, and after an error. */
bool spool_read(struct spool *spool, void *data, size_t size);
/* Returns 0, or logs and returns the first error. */
int spool_check(const struct spool *spool);
