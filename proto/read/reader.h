// SPDX-License-Identifier: Apache-2.0
/* Reads a trace's packets in the order in which they lie, through any damage, in bounded memory. */
#pragma once

#include "proto/packet.h"

enum parse_error {
	PARSE_ERROR_CUT_OFF,
	PARSE_ERROR_DAMAGED,
	PARSE_ERROR_TOO_LARGE,
	PARSE_ERROR_BAD_COMPRESSION,
};

struct reader_visitor {
	/* Compressed packets are opened. The packet is valid only during the call. */
	void (*packet)(void *context, const struct packet *packet);
	/* Optional. `size` bytes from `offset` on were of no use. */
	void (*parse_error)(void *context, enum parse_error parse_error, uint64_t offset,
			    uint64_t size);
	/* Optional. Comes before each read, which may wait. False ends the reading. */
	bool (*will_read)(void *context);
};

enum {
	/* What reader_run() fails with if the file has no packet, beside the errors of read(). */
	READER_EMPTY = 1000,
	READER_GZIP,
	READER_NO_TRACE,
};

/* "-" is standard input. Gives a descriptor of its own, or an error. */
int reader_open(const char *path);
/* Reads from where the descriptor stands to its end. It may be a pipe. */
int reader_run(int fd, const struct reader_visitor *visitor, void *context);

/* Logs an error that reader_open() or reader_run() returned. */
void reader_log_error(const char *path, int error);
/* Returns a message for the user, which the caller frees. */
char *reader_explain_parse_error(enum parse_error parse_error, uint64_t offset, uint64_t size);
