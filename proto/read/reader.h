// SPDX-License-Identifier: Apache-2.0
/* Reads a trace's packets in file order and in bounded memory, skipping damaged parts. */
#pragma once

#include "proto/read/sample_batch.h"

enum parse_error {
	PARSE_ERROR_CUT_OFF,
	PARSE_ERROR_DAMAGED,
	PARSE_ERROR_TOO_LARGE,
	PARSE_ERROR_BAD_COMPRESSION,
};

struct reader_visitor {
	/*
	 * Optional. Also gets the packets inside compressed ones. Each is valid only in the call.
	 */
	void (*packet)(void *context, const struct packet *packet);
	/* Optional. The reader skipped `size` bytes from `offset` on. */
	void (*parse_error)(void *context, enum parse_error parse_error, uint64_t offset,
			    uint64_t size);
	/* Optional. Called before each read(), which may block. Return false to stop reading. */
	bool (*will_read)(void *context);
	/* If not 0, packets that start at this offset or later are not read. */
	uint64_t end_offset;
	/* Optional. Gets all samples, after their packet. Repeats then do not go to `packet`. */
	sample_batch_consumer *samples;
};

enum {
	/* reader_visit_packets() returns these, negated, if the file has no packet. */
	READER_EMPTY = 1000,
	READER_GZIP,
	READER_NO_TRACE,
};

/* "-" is standard input. Returns a new descriptor, or a negative errno. */
int reader_open(const char *path);
/* Reads from the descriptor's current position to its end. It may be a pipe. */
int reader_visit_packets(int fd, const struct reader_visitor *visitor, void *context);

/* Logs an error that reader_open() or reader_visit_packets() returned. */
void reader_log_error(const char *path, int error);
/* Returns a message for the user, which the caller frees. */
char *reader_explain_parse_error(enum parse_error parse_error, uint64_t offset, uint64_t size);
