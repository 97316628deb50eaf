// SPDX-License-Identifier: Apache-2.0
#include "proto/read/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "proto/read/inflate.h"

/* The fuzzer's inputs are small, and must cross the ends of reads too. */
#ifndef TRACE_READ_SIZE
#define TRACE_READ_SIZE (256 * 1024)
#endif

enum {
	/* In damage, any byte may look like the start of a huge packet. Only small ones are tried.
	 */
	MAX_FOOTHOLD = 1024 * 1024,
	CREDIT_A_BYTE = 64,
	/* A file that has shown no packet by here is something else. */
	MAX_LEADING_DAMAGE = 4 * 1024 * 1024,
};

struct reader {
	int fd, error;
	bool ended, found_packet;
	const struct reader_visitor *visitor;
	void *context;
	/* The file from `offset` on starts at `start` in the buffer. */
	struct bytes buffer, inflated;
	size_t start;
	uint64_t offset;
	/* How many bytes the search for a foothold may still parse, which keeps its time linear. */
	uint64_t credit;
};

/* Gives all that is buffered, after trying for at least `size` bytes. */
static struct wire peek(struct reader *reader, size_t size)
{
	struct bytes *buffer = &reader->buffer;

	while (buffer->size - reader->start < size && !reader->ended) {
		if (reader->start && buffer->size + TRACE_READ_SIZE > buffer->capacity) {
			buffer->size -= reader->start;
			memmove(buffer->data, buffer->data + reader->start, buffer->size);
			reader->start = 0;
		}

		bool wanted =
			!reader->visitor->will_read || reader->visitor->will_read(reader->context);
		ssize_t count = wanted ? read(reader->fd, bytes_reserve(buffer, TRACE_READ_SIZE),
					      TRACE_READ_SIZE)
				       : 0;

		if (!wanted || (count < 0 && errno != EINTR))
			reader->error = wanted ? -errno : -ECANCELED;
		buffer->size += (size_t)MAX(count, 0);
		reader->ended = !count || reader->error;
	}
	return (struct wire){ buffer->data + reader->start, buffer->data + buffer->size };
}

static void advance(struct reader *reader, size_t size)
{
	reader->start += size;
	reader->offset += size;
}

/* Gives the size of the packet that starts here, with its frame, or 0 and why there is none. */
static size_t frame(struct reader *reader, size_t max_size, struct wire *body,
		    enum parse_error *parse_error)
{
	struct wire rest;
	uint64_t size = 0;
	size_t header = 1;

	*parse_error = PARSE_ERROR_DAMAGED;
	if (*peek(reader, 1).at != TRACE_PACKET_TAG)
		return 0;
	/* Byte by byte, since on a pipe no more may have come yet. */
	do {
		rest = peek(reader, ++header);
		*parse_error = wire_size(rest) < header ? PARSE_ERROR_CUT_OFF : PARSE_ERROR_DAMAGED;
		if (*parse_error == PARSE_ERROR_CUT_OFF || header > 6)
			return 0;
	} while (rest.at[header - 1] >= 0x80);
	wire_varint(&(struct wire){ rest.at + 1, rest.end }, &size);
	if (size > max_size) {
		*parse_error = PARSE_ERROR_TOO_LARGE;
		return 0;
	}

	size_t whole = header + (size_t)size;

	rest = peek(reader, whole);
	*parse_error = wire_size(rest) < whole ? PARSE_ERROR_CUT_OFF : PARSE_ERROR_DAMAGED;
	if (*parse_error == PARSE_ERROR_CUT_OFF)
		return 0;
	*body = (struct wire){ rest.at + header, rest.at + whole };
	return whole;
}

/* Messages within packets are framed alike, so it must also have what only a packet has. */
static bool is_foothold(struct reader *reader)
{
	struct packet packet;
	struct wire body;
	enum parse_error parse_error;
	size_t size = frame(reader, MAX_FOOTHOLD, &body, &parse_error);

	reader->credit += CREDIT_A_BYTE;
	if (!size || size > reader->credit)
		return false;

	struct wire rest = peek(reader, size + 1);

	if (wire_size(rest) > size && rest.at[size] != TRACE_PACKET_TAG)
		return false;
	reader->credit -= size;
	/* Looking ahead may have moved the buffer. */
	frame(reader, MAX_FOOTHOLD, &body, &parse_error);
	if (!packet_parse(body, &packet) || !packet.kind)
		return false;
	return packet.sequence || packet.timestamp > UINT16_MAX || packet.kind == PACKET_ZLIB ||
	       packet.kind == PACKET_ZSTD || packet.kind == PACKET_POWER_RAILS;
}

static void tell_parse_error(struct reader *reader, enum parse_error parse_error, uint64_t offset,
			     uint64_t size)
{
	if (reader->visitor->parse_error && !reader->error)
		reader->visitor->parse_error(reader->context, parse_error, offset, size);
}

/* Gives false if this is no trace at all. */
static bool skip_damage(struct reader *reader, enum parse_error parse_error)
{
	uint64_t from = reader->offset;
	bool more;

	do {
		advance(reader, 1);
		if (!reader->found_packet && reader->offset > MAX_LEADING_DAMAGE &&
		    parse_error != PARSE_ERROR_TOO_LARGE)
			return false;
		more = wire_size(peek(reader, 1));
	} while (more && !is_foothold(reader));
	if (!more && !reader->found_packet)
		return false;
	tell_parse_error(reader,
			 more && parse_error == PARSE_ERROR_CUT_OFF ? PARSE_ERROR_DAMAGED
								    : parse_error,
			 from, reader->offset - from);
	return true;
}

static void deliver(struct reader *reader, struct packet *packet)
{
	packet->offset = reader->offset;
	if (packet->kind != PACKET_ZLIB && packet->kind != PACKET_ZSTD) {
		reader->visitor->packet(reader->context, packet);
		return;
	}

	int error = packet_inflate(packet, &reader->inflated);
	struct wire rest = { reader->inflated.data, reader->inflated.data + reader->inflated.size };
	struct wire_field field;
	struct packet inner;

	while (!error && wire_size(rest)) {
		if (!wire_next(&rest, &field) || field.number != TRACE_PACKET_FIELD ||
		    !packet_parse(field.bytes, &inner) || inner.kind == PACKET_ZLIB ||
		    inner.kind == PACKET_ZSTD) {
			error = -EBADMSG;
		} else {
			inner.offset = packet->offset;
			reader->visitor->packet(reader->context, &inner);
		}
	}
	if (error)
		tell_parse_error(reader,
				 error == -E2BIG ? PARSE_ERROR_TOO_LARGE
						 : PARSE_ERROR_BAD_COMPRESSION,
				 packet->offset, wire_size(packet->whole));
}

static int read_packets(struct reader *reader)
{
	struct wire rest = peek(reader, 2);

	if (!wire_size(rest))
		return -READER_EMPTY;
	if (wire_size(rest) > 1 && rest.at[0] == 0x1f && rest.at[1] == 0x8b)
		return -READER_GZIP;
	while (wire_size(peek(reader, 1)) && !reader->error) {
		struct packet packet;
		enum parse_error parse_error;
		struct wire body;
		size_t size = frame(reader, MAX_PACKET_BYTES, &body, &parse_error);

		if (!size || !packet_parse(body, &packet)) {
			if (!skip_damage(reader, parse_error))
				return -READER_NO_TRACE;
			continue;
		}
		/* Blank lines at the start of a text are well-formed packets too, but hold nothing.
		 */
		reader->found_packet |= packet.kind || packet.sequence || packet.timestamp;
		deliver(reader, &packet);
		advance(reader, size);
	}
	return 0;
}

int reader_open(const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int reader_run(int fd, const struct reader_visitor *visitor, void *context)
{
	struct reader reader = {
		.fd = fd, .visitor = visitor, .context = context, .credit = 8 * MAX_FOOTHOLD
	};

	bytes_reserve(&reader.buffer, 2 * TRACE_READ_SIZE);

	int error = read_packets(&reader);

	bytes_done(&reader.buffer);
	bytes_done(&reader.inflated);
	return reader.error ?: error;
}

void reader_log_error(const char *path, int error)
{
	if (error == -READER_EMPTY)
		log_error("%s is empty, so it is not a Perfetto trace", path);
	else if (error == -READER_GZIP)
		log_error("%s is compressed with gzip; unpack it, or pipe it from zcat and name "
			  "the file -",
			  path);
	else if (error == -READER_NO_TRACE)
		log_error("%s is not a Perfetto trace, or is cut off within its first packet",
			  path);
	else
		log_error("cannot read %s: %s", path, strerror(-error));
}

char *reader_explain_parse_error(enum parse_error parse_error, uint64_t offset, uint64_t size)
{
	static const char *const words[] = {
		[PARSE_ERROR_CUT_OFF] = "the file is cut off",
		[PARSE_ERROR_DAMAGED] = "the file is damaged",
		[PARSE_ERROR_TOO_LARGE] = "a packet is damaged, or over the limit of 64 MiB,",
		[PARSE_ERROR_BAD_COMPRESSION] = "a compressed packet is damaged",
	};

	return xasprintf("%s at byte %" PRIu64 "; %" PRIu64 " bytes are left out",
			 words[parse_error], offset, size);
}
