// SPDX-License-Identifier: Apache-2.0
#include "proto/read/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/temp_file.h"

void spool_done(struct spool *spool)
{
	if (spool->file_size)
		close_descriptor(&spool->fd);
	bytes_done(&spool->buffer);
	spool_reader_done(&spool->reader);
}

uint64_t spool_size(const struct spool *spool)
{
	return spool->file_size + spool->buffer.size;
}

int spool_check(const struct spool *spool)
{
	return scratch_check(spool->error);
}

static void write_to_file(struct spool *spool, const void *data, size_t size)
{
	if (!size)
		return;
	if (!spool->file_size) {
		spool->fd = scratch_open();
		spool->error = MIN(spool->fd, 0);
	}
	spool->error = spool->error ?: write_all(spool->fd, data, size);
	spool->file_size += size;
}

/* Empties the buffer unless `size` more bytes fit. Returns whether they fit now. */
static bool make_room(struct spool *spool, size_t size)
{
	bool is_large = spool->is_large && !spool->file_size;

	if (spool->buffer.size + size <= (is_large ? LARGE_SPOOL_BYTES : SPOOL_BYTES))
		return true;
	write_to_file(spool, spool->buffer.data, spool->buffer.size);
	spool->buffer.size = 0;
	if (is_large)
		bytes_done(&spool->buffer);
	return size <= SPOOL_BYTES;
}

void spool_write(struct spool *spool, const void *data, size_t size)
{
	if (make_room(spool, size))
		bytes_append(&spool->buffer, data, size);
	else
		write_to_file(spool, data, size);
}

void spool_rewind(struct spool *spool)
{
	spool->reader.position = 0;
}

bool spool_read(struct spool *spool, void *data, size_t size)
{
	const void *next = spool_next(spool, &spool->reader, size);

	if (next)
		memcpy(data, next, size);
	return next;
}

static int fill_window(const struct spool *spool, struct spool_reader *reader, size_t size)
{
	size_t wanted = MAX(size, reader->read_size ?: SPOOL_BYTES);

	wanted = (size_t)MIN(wanted, spool->file_size - reader->position);
	reader->window.size = 0;

	ssize_t count = pread(spool->fd, bytes_reserve(&reader->window, wanted), wanted,
			      (off_t)reader->position);

	if (count < (ssize_t)size)
		return count < 0 ? -errno : -EIO;
	reader->window.size = (size_t)count;
	reader->window_position = reader->position;
	return 0;
}

const void *spool_next(const struct spool *spool, struct spool_reader *reader, size_t size)
{
	uint64_t from = reader->position, to = from + size;

	if (spool->error || to > spool_size(spool))
		return NULL;
	if (from < spool->file_size &&
	    (from < reader->window_position || to > reader->window_position + reader->window.size))
		/* Reading changes nothing else, and the spool's owner must see the error. */
		((struct spool *)spool)->error = fill_window(spool, reader, size);
	if (spool->error)
		return NULL;
	reader->position = to;
	return from < spool->file_size ? reader->window.data + (from - reader->window_position)
				       : spool->buffer.data + (from - spool->file_size);
}

void spool_reader_done(struct spool_reader *reader)
{
	bytes_done(&reader->window);
}

static size_t stored_size(size_t size)
{
	return RECORD_HEADER_BYTES + roundup(size, RECORD_HEADER_BYTES);
}

void record_append(struct bytes *records, const void *record, size_t size)
{
	size_t stored = stored_size(size);
	uint8_t *at = bytes_reserve(records, stored);

	memset(at + stored - RECORD_HEADER_BYTES, 0, RECORD_HEADER_BYTES);
	memcpy(at, &(uint64_t){ size }, RECORD_HEADER_BYTES);
	memcpy(at + RECORD_HEADER_BYTES, record, size);
	records->size += stored;
}

size_t record_size(const void *record)
{
	return (size_t)((const uint64_t *)record)[-1];
}

void spool_write_record(struct spool *spool, const void *record, size_t size)
{
	make_room(spool, stored_size(size));
	record_append(&spool->buffer, record, size);
}

const void *spool_next_record(const struct spool *spool, struct spool_reader *reader)
{
	const uint64_t *header = spool_next(spool, reader, RECORD_HEADER_BYTES);

	if (!header)
		return NULL;
	/* Read the header again, to have it in front of the record. */
	reader->position -= RECORD_HEADER_BYTES;
	header = spool_next(spool, reader, stored_size((size_t)*header));
	return header ? header + 1 : NULL;
}
