// SPDX-License-Identifier: Apache-2.0
/* Keeps the flight recorder's blocks in a file too, within a budget of bytes written a day. */
#pragma once

#include "agent/core/config/config.h"
#include "agent/core/loop.h"
#include "proto/sink.h"

struct flight_file;

/* An older file becomes PATH.previous. Logs why if it gives NULL. */
struct flight_file *flight_file_open(struct loop *loop, const struct flight_config *config);
void flight_file_free(struct flight_file *file);
/* Takes a new size and budget. */
void flight_file_configure(struct flight_file *file, const struct flight_config *config);

/* The block may be a quarter of the file's size at most. */
void flight_file_add(struct flight_file *file, const struct block *block);
/* Writes what is still waiting, whatever the budget. Run the loop until its tasks are done. */
void flight_file_finish(struct flight_file *file);
uint64_t flight_file_bytes_written(const struct flight_file *file);
