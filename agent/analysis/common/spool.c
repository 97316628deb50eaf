// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/scratch.h"

/* The fuzzer sets a smaller size, so that its short inputs also use the file. */
#ifndef SPOOL_BYTES
#define SPOOL_BYTES (256 * 1024)
#endif

void spool_done(struct spool *spool)
{
	if (spool->has_file)
		close_descriptor(&spool->fd);
	bytes_done(&spool->buffer);
}

static void move_buffer_to_file(struct spool *spool)
{
	if (!spool->has_file) {
		spool->has_file = true;
		spool->fd = scratch_open();
		spool->error = MIN(spool->fd, 0);
	}
	spool->error = spool->error ?: write_all(spool->fd, spool->buffer.data, spool->buffer.size);
	spool->buffer.size = 0;
}

void spool_write(struct spool *spool, const void *data, size_t size)
{
	if (spool->buffer.size + size > SPOOL_BYTES)
		move_buffer_to_file(spool);
	bytes_append(&spool->buffer, data, size);
}

void spool_rewind(struct spool *spool)
{
	if (spool->has_file && !spool->is_reading)
		move_buffer_to_file(spool);
	if (spool->has_file) {
		spool->buffer.size = 0;
		lseek(spool->fd, 0, SEEK_SET);
	}
	spool->is_reading = true;
	spool->position = 0;
}

static bool refill_buffer(struct spool *spool)
{
	if (!spool->has_file || spool->error)
		return false;
	spool->buffer.size = spool->position = 0;

	ssize_t count = read(spool->fd, bytes_reserve(&spool->buffer, SPOOL_BYTES), SPOOL_BYTES);

	spool->error = count < 0 ? -errno : 0;
	spool->buffer.size = (size_t)MAX(count, 0);
	return count > 0;
}

bool spool_read(struct spool *spool, void *data, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		if (spool->position == spool->buffer.size && !refill_buffer(spool))
			return false;
		part = MIN(size - done, spool->buffer.size - spool->position);
		memcpy((char *)data + done, spool->buffer.data + spool->position, part);
		spool->position += part;
	}
	return true;
}

int spool_check(const struct spool *spool)
{
	if (spool->error)
		log_error("cannot keep the intervals in %s: %s; set TMPDIR to a folder with room",
			  scratch_folder(), strerror(-spool->error));
	return spool->error;
}
