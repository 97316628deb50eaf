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

/* The fuzzer sets a smaller size, so that its short inputs also span several reads. */
#ifndef TRACE_READ_SIZE
#define TRACE_READ_SIZE (256 * 1024)
#endif

enum {
	/* The largest packet to resume at after damage, since garbage may look like a huge one. */
	MAX_RESUME_PACKET = 1024 * 1024,
	BUDGET_PER_BYTE = 64,
	/* A file with no packet within this many bytes is not a trace. */
	MAX_LEADING_DAMAGE = 4 * 1024 * 1024,
};

struct reader {
	int fd, error;
	bool ended, found_packet;
	const struct reader_visitor *visitor;
	void *context;
	/* `buffer.data[start]` is the byte at `offset` in the file. */
	struct bytes buffer, inflated;
	size_t start;
	uint64_t offset;
	/* How many bytes the search for a valid packet may still parse. Keeps the time linear. */
	uint64_t budget;
};

/* Tries to buffer at least `size` bytes, and returns all that are buffered. */
static struct wire peek_bytes(struct reader *reader, size_t size)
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

static void consume_bytes(struct reader *reader, size_t size)
{
	reader->start += size;
	reader->offset += size;
}

/* Returns the size of the next packet with its tag and length, or 0 and the parse error. */
static size_t peek_next_packet(struct reader *reader, size_t max_size, struct wire *body,
			       enum parse_error *parse_error)
{
	struct wire rest;
	uint64_t size = 0;
	size_t header = 1;

	*parse_error = PARSE_ERROR_DAMAGED;
	if (*peek_bytes(reader, 1).at != TRACE_PACKET_TAG)
		return 0;
	/* Read byte by byte, since a pipe may not have delivered more yet. */
	do {
		rest = peek_bytes(reader, ++header);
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

	rest = peek_bytes(reader, whole);
	*parse_error = wire_size(rest) < whole ? PARSE_ERROR_CUT_OFF : PARSE_ERROR_DAMAGED;
	if (*parse_error == PARSE_ERROR_CUT_OFF)
		return 0;
	*body = (struct wire){ rest.at + header, rest.at + whole };
	return whole;
}

/* Submessages also look like packets, so this requires a field that only packets have. */
static bool is_at_plausible_packet(struct reader *reader)
{
	struct packet packet;
	struct wire body;
	enum parse_error parse_error;
	size_t size = peek_next_packet(reader, MAX_RESUME_PACKET, &body, &parse_error);

	reader->budget += BUDGET_PER_BYTE;
	if (!size || size > reader->budget)
		return false;

	struct wire rest = peek_bytes(reader, size + 1);

	if (wire_size(rest) > size && rest.at[size] != TRACE_PACKET_TAG)
		return false;
	reader->budget -= size;
	/* Looking ahead may have moved the buffer. */
	peek_next_packet(reader, MAX_RESUME_PACKET, &body, &parse_error);
	if (!packet_parse(body, &packet) || !packet.kind)
		return false;
	return packet.sequence || packet.timestamp > UINT16_MAX || packet.kind == PACKET_ZLIB ||
	       packet.kind == PACKET_ZSTD || packet.kind == PACKET_POWER_RAILS;
}

static void report_parse_error(struct reader *reader, enum parse_error parse_error, uint64_t offset,
			       uint64_t size)
{
	if (reader->visitor->parse_error && !reader->error)
		reader->visitor->parse_error(reader->context, parse_error, offset, size);
}

/* Skips to the next valid packet. Returns false if the file is not a trace at all. */
static bool skip_damaged_bytes(struct reader *reader, enum parse_error parse_error)
{
	uint64_t from = reader->offset;
	bool more;

	do {
		consume_bytes(reader, 1);
		if (!reader->found_packet && reader->offset > MAX_LEADING_DAMAGE &&
		    parse_error != PARSE_ERROR_TOO_LARGE)
			return false;
		more = wire_size(peek_bytes(reader, 1));
	} while (more && !is_at_plausible_packet(reader));
	if (!more && !reader->found_packet)
		return false;
	report_parse_error(reader,
			   more && parse_error == PARSE_ERROR_CUT_OFF ? PARSE_ERROR_DAMAGED
								      : parse_error,
			   from, reader->offset - from);
	return true;
}

/* Also passes on the repeats before `end`, and returns their size. See sample_batch_decode(). */
static size_t visit_packet(struct reader *reader, const struct packet *packet, const uint8_t *end,
			   uint64_t end_offset)
{
	const struct reader_visitor *visitor = reader->visitor;

	if (visitor->packet)
		visitor->packet(reader->context, packet);
	return visitor->samples && packet->kind == PACKET_POWER_RAILS
		       ? sample_batch_decode(packet, end, end_offset, visitor->samples,
					     reader->context)
		       : 0;
}

static void visit_compressed_packets(struct reader *reader, const struct packet *packet)
{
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
			rest.at += visit_packet(reader, &inner, rest.end, 0);
		}
	}
	if (error)
		report_parse_error(reader,
				   error == -E2BIG ? PARSE_ERROR_TOO_LARGE
						   : PARSE_ERROR_BAD_COMPRESSION,
				   packet->offset, wire_size(packet->whole));
}

static int read_packets(struct reader *reader)
{
	struct wire rest = peek_bytes(reader, 2);

	if (!wire_size(rest))
		return -READER_EMPTY;
	if (wire_size(rest) > 1 && rest.at[0] == 0x1f && rest.at[1] == 0x8b)
		return -READER_GZIP;

	uint64_t end_offset = reader->visitor->end_offset ?: UINT64_MAX;

	while (reader->offset < end_offset && wire_size(peek_bytes(reader, 1)) && !reader->error) {
		struct packet packet;
		enum parse_error parse_error;
		struct wire body;
		size_t size = peek_next_packet(reader, MAX_PACKET_BYTES, &body, &parse_error);

		if (!size || !packet_parse(body, &packet)) {
			if (!skip_damaged_bytes(reader, parse_error))
				return -READER_NO_TRACE;
			continue;
		}
		/* Blank lines in a text file also parse as packets, but as empty ones. */
		reader->found_packet |= packet.kind || packet.sequence || packet.timestamp;
		packet.offset = reader->offset;
		rest = peek_bytes(reader, 0);
		rest.end = rest.at + MIN(wire_size(rest), end_offset - reader->offset);
		if (packet.kind == PACKET_ZLIB || packet.kind == PACKET_ZSTD)
			visit_compressed_packets(reader, &packet);
		else
			size += visit_packet(reader, &packet, rest.end, reader->offset + size);
		consume_bytes(reader, size);
	}
	return 0;
}

int reader_open(const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int reader_visit_packets(int fd, const struct reader_visitor *visitor, void *context)
{
	struct reader reader = {
		.fd = fd, .visitor = visitor, .context = context, .budget = 8 * MAX_RESUME_PACKET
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
	static const char *const messages[] = {
		[PARSE_ERROR_CUT_OFF] = "the file is cut off",
		[PARSE_ERROR_DAMAGED] = "the file is damaged",
		[PARSE_ERROR_TOO_LARGE] = "a packet is damaged, or over the limit of 64 MiB,",
		[PARSE_ERROR_BAD_COMPRESSION] = "a compressed packet is damaged",
	};

	return xasprintf("%s at byte %" PRIu64 "; %" PRIu64 " bytes are left out",
			 messages[parse_error], offset, size);
}
