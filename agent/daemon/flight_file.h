// SPDX-License-Identifier: Apache-2.0
/* Keeps the flight recorder's blocks in a file too, within a budget of bytes written a day. */
#pragma once

#include "agent/config/config.h"
#include "base/loop.h"
#include "proto/write/block_ring.h"

struct flight_file;

/*
 * Opens the file in a task, again and again until that works, and begins it with what the ring
 * holds by then. The ring must outlive it.
 */
struct flight_file *flight_file_new(struct loop *loop, const struct flight_config *config,
				    const struct block_ring *ring);
void flight_file_free(struct flight_file *file);
/* Takes a new size and budget. A file that is not open yet is tried at once. */
void flight_file_configure(struct flight_file *file, const struct flight_config *config);

/* The block must be in the ring too, and may be a quarter of the file's size at most. */
void flight_file_add(struct flight_file *file, const struct block *block);
/* Writes what is still waiting, whatever the budget. Run the loop until its tasks are done. */
void flight_file_finish(struct flight_file *file);

const char *flight_file_path(const struct flight_file *file);
bool flight_file_is_open(const struct flight_file *file);
/* Only writes that succeeded count. */
uint64_t flight_file_bytes_written(const struct flight_file *file);
/* Why it is not open, or why the last write failed, or NULL. */
const char *flight_file_error(const struct flight_file *file);
