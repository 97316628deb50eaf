// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/result_file.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/common/losses.h"
#include "agent/analysis/result/result_stat.h"
#include "agent/analysis/result/result_trace.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"

#define PEEK_BYTES 512
#define GZIP_FIRST_BYTE 0x1f

/*
 * A trace starts with a newline's byte, as JSON may too, but text has no control characters below
 * the tab. An endless stream of other bytes must go to the JSON reader, which has a size limit.
 */
static bool looks_like_trace(const struct bytes *start, bool is_seekable)
{
	bool is_binary = false;

	FOR_EACH(byte, start->data, start->size)
		is_binary |= *byte < '\t';
	if (!is_binary || start->data[0] == 0xff || start->data[0] == 0xfe)
		return false;
	return is_seekable || start->data[0] == TRACE_PACKET_TAG ||
	       start->data[0] == GZIP_FIRST_BYTE;
}

/* Reads past stdio's buffer, so that the descriptor has all the rest. */
static int read_first_bytes(int fd, struct bytes *start)
{
	for (ssize_t count = 1; count && start->size < PEEK_BYTES; start->size += (size_t)count)
		if ((count = read(fd, bytes_reserve(start, PEEK_BYTES), PEEK_BYTES)) < 0)
			return -errno;
	return 0;
}

static struct result *read_trace(int fd, const struct bytes *start, const char *name,
				 const char *const *regions)
{
	struct trace_index *index =
		trace_require_rails(trace_index_open_partly_read(fd, start, name));
	struct result *result = index ? result_from_trace(index, regions) : NULL;

	trace_index_free(index);
	return result;
}

static struct result *read_json(FILE *in, const struct bytes *start, const char *name)
{
	/* glibc takes back any number of bytes. */
	for (size_t i = start->size; i > 0; i--)
		if (ungetc(start->data[i - 1], in) == EOF)
			abort();
	return result_from_stat_json(in, name);
}

struct result *result_read(const char *path, const char *const *regions)
{
	const char *name = text_equal(path, "-") ? "standard input" : path;
	FILE *in = text_file_open(path);

	if (!in)
		return NULL;

	struct bytes start = {};
	struct result *result = NULL;
	int fd = fileno(in), error = read_first_bytes(fd, &start);

	if (error)
		log_error("cannot read %s: %s", name, strerror(-error));
	else if (looks_like_trace(&start, lseek(fd, 0, SEEK_CUR) > 0))
		result = read_trace(dup(fd), &start, name, regions);
	else
		result = read_json(in, &start, name);
	bytes_done(&start);
	fclose(in);
	return result;
}
