// SPDX-License-Identifier: Apache-2.0
#include "base/bytes.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"

uint8_t *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (!bytes->data || bytes->size + more > bytes->capacity) {
		bytes->capacity = MAX(bytes->size + more, 2 * bytes->capacity);
		bytes->data = xreallocarray(bytes->data, bytes->capacity, 1);
	}
	return bytes->data + bytes->size;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_reserve(bytes, size), data, size);
	bytes->size += size;
}

struct bytes bytes_move_out(struct bytes *bytes)
{
	struct bytes taken = *bytes;

	*bytes = (struct bytes){};
	return taken;
}

void bytes_done(struct bytes *bytes)
{
	free(bytes_move_out(bytes).data);
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const uint8_t *)data + done, size - done);

		if (count < 0 && errno != EINTR)
			return -errno;
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

/*
 * O_NONBLOCK would also affect other processes that share the descriptor. So this polls for room,
 * and then writes at most PIPE_BUF bytes, which cannot block.
 */
int write_with_timeout(int fd, const void *data, size_t size, bool (*give_up)(unsigned seconds))
{
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		return write_all(fd, data, size);
	for (size_t done = 0; done < size;) {
		for (unsigned seconds = 1; poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 1000) == 0;
		     seconds++)
			if (give_up(seconds))
				return -ETIMEDOUT;

		ssize_t count = write(fd, (const uint8_t *)data + done, MIN(PIPE_BUF, size - done));

		if (count < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		done += (size_t)MAX(count, 0);
	}
	return 0;
}
