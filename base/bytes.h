// SPDX-License-Identifier: Apache-2.0
/* Bytes on the heap that can grow. Zeroed, there are none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

/* Gives room for that many more, after `size`. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t more);
void bytes_append(struct bytes *bytes, const void *data, size_t size);
/* Hands the content to the caller, and leaves none. */
struct bytes bytes_take(struct bytes *bytes);
void bytes_done(struct bytes *bytes);

/* Writes all of it, or gives the error. */
int write_all(int fd, const void *data, size_t size);
/* The same for a pipe or socket. After each second with no room it asks, and may give -ETIMEDOUT.
 */
int write_patiently(int fd, const void *data, size_t size, bool (*give_up)(unsigned seconds));
