// SPDX-License-Identifier: Apache-2.0
/*
 * The flight recorder's file. Each record starts on a new page, so a write that a power loss cuts
 * short cannot damage another record. docs/reference/trace-format.md has the layout.
 */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

#define FLIGHT_PAGE 4096

/* Returns the size of a record that holds this many bytes of blocks. */
size_t flight_record_size(size_t payload_size);
struct bytes flight_record_encode(uint64_t sequence, const struct bytes *payload);

/* Returns true if the file is safe to replace: a flight file, or one that is still blank. */
bool flight_file_is_ours(int fd);
/* Returns how many records were ever written to the file, or `limit` if that is less. */
uint64_t flight_file_count_records(int fd, uint64_t limit);
/* Returns a trace of all intact records, oldest first. `holes` counts where records are missing. */
struct bytes flight_file_recover(const uint8_t *file, size_t size, size_t *holes);
