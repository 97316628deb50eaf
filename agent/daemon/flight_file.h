// SPDX-License-Identifier: Apache-2.0
/* Copies the flight recorder's blocks to a file, within a limit on bytes written per day. */
#pragma once

#include "agent/config/config.h"
#include "base/loop.h"
#include "proto/write/block_ring.h"

struct flight_file;

struct flight_file_status {
	const char *path;
	/* Why the file is not open, or why the last write failed, or NULL. */
	const char *error;
	/* Counts only successful writes. */
	uint64_t bytes_written;
	bool is_open;
};

/*
 * Opens the file in a task, retrying until that succeeds, and then writes the ring's contents to
 * it. The ring must outlive the flight_file.
 */
struct flight_file *flight_file_new(struct loop *loop, const struct flight_config *config,
				    const struct block_ring *ring);
void flight_file_free(struct flight_file *file);
/* Applies a new size and write budget. If the file is not open yet, retries immediately. */
void flight_file_configure(struct flight_file *file, const struct flight_config *config);

/* Queues a block for the file. It must be in the ring, and at most a quarter of the file's size. */
void flight_file_add_block(struct flight_file *file, const struct block *block);
/* Writes the queued blocks, ignoring the budget. Then run the loop until its tasks are done. */
void flight_file_flush_for_exit(struct flight_file *file);

/* `file` may be NULL. */
struct flight_file_status flight_file_status(const struct flight_file *file);
