// SPDX-License-Identifier: Apache-2.0
/* A growable byte buffer, which is empty when zeroed, and helpers to write bytes out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

/* Makes room for `more` bytes at the end, and returns a pointer to that room. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t more);
void bytes_append(struct bytes *bytes, const void *data, size_t size);
/* Moves the content to the result, and leaves `bytes` empty. */
struct bytes bytes_move_out(struct bytes *bytes);
void bytes_done(struct bytes *bytes);

/* Writes all of the data. Returns 0 or a negative errno. */
int write_all(int fd, const void *data, size_t size);
/*
 * Like write_all(), for a pipe or socket. Each second that it stays full, `give_up` is called with
 * the seconds waited. If that returns true, the result is -ETIMEDOUT.
 */
int write_with_timeout(int fd, const void *data, size_t size, bool (*give_up)(unsigned seconds));
