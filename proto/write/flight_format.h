// SPDX-License-Identifier: Apache-2.0
/*
 * The flight recorder's file: records that each start on a page, so that a write which power loss
 * cuts short can spoil no newer or neighbouring one. docs/reference/trace-format.md has the layout.
 */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"

#define FLIGHT_PAGE 4096

/* The size of the record that holds so many bytes of blocks. */
size_t flight_record_size(size_t payload_size);
struct bytes flight_record_encode(uint64_t sequence, const struct bytes *payload);

/* Whether the open file is ours to replace: a flight file, or one that was never written. */
bool flight_file_is_ours(int fd);
/* How many records the open file's run made, overwritten ones included, or `limit` if more. */
uint64_t flight_file_count_records(int fd, uint64_t limit);
/* The blocks of every whole record, oldest first, which makes a trace. Counts where some are
 * missing. */
struct bytes flight_file_recover(const uint8_t *file, size_t size, size_t *holes);
