// SPDX-License-Identifier: Apache-2.0
/* Records that are written once and then read in order, in a temporary file if there are many. */
#pragma once

#include "base/bytes.h"

/* The fuzzer sets a smaller size, so that its short inputs also use the file. */
#ifndef SPOOL_BYTES
#define SPOOL_BYTES ((size_t)256 * 1024)
#endif
#define LARGE_SPOOL_BYTES (16 * SPOOL_BYTES)
/* A stored record follows its size, and is padded to a multiple of this. */
#define RECORD_HEADER_BYTES sizeof(uint64_t)

/* A position in a spool, which may have several. A zeroed struct is at the start. */
struct spool_reader {
	uint64_t position;
	/* How much to read from the file at once. 0 means SPOOL_BYTES. */
	size_t read_size;
	struct bytes window;
	uint64_t window_position;
};

/* A zeroed struct is empty. */
struct spool {
	/* Keeps up to LARGE_SPOOL_BYTES without a file, and not just SPOOL_BYTES. */
	bool is_large;
	/* The content is the file's, followed by the buffer's. */
	uint64_t file_size;
	struct bytes buffer;
	int fd, error;
	/* For spool_read(). */
	struct spool_reader reader;
};

void spool_done(struct spool *spool);
uint64_t spool_size(const struct spool *spool);
/* Returns 0, or logs and returns the first error. */
int spool_check(const struct spool *spool);

/* What one call writes may be read in parts, but a read must not span two calls. */
void spool_write(struct spool *spool, const void *data, size_t size);
void spool_rewind(struct spool *spool);
/* Returns false at the end, and after an error. */
bool spool_read(struct spool *spool, void *data, size_t size);

/* Returns the next bytes, valid until the next read or write. NULL at the end or after an error. */
const void *spool_next(const struct spool *spool, struct spool_reader *reader, size_t size);
void spool_reader_done(struct spool_reader *reader);

/* These store a record of any size together with that size, aligned for any member. */
void spool_write_record(struct spool *spool, const void *record, size_t size);
const void *spool_next_record(const struct spool *spool, struct spool_reader *reader);
/* The same format in memory. */
void record_append(struct bytes *records, const void *record, size_t size);
/* For a record that was stored by the functions above. */
size_t record_size(const void *record);
