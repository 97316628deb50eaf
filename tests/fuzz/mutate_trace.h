// SPDX-License-Identifier: Apache-2.0
/* Changes a trace field by field. Random bytes would rarely get past its lengths and checksums. */
#pragma once

#include <float.h>
#include <math.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "proto/read/inflate.h"
#include "tests/fuzz/fuzz.h"

enum {
	/* A longer content of a compressed packet is left alone. */
	MAX_MUTATED_CONTENT = 16384,
	FIELDS_OF_TRACE = 0,
	FIELDS_OF_PACKET = 1,
};

static inline unsigned draw(unsigned *seed, size_t limit)
{
	return (unsigned)((size_t)rand_r(seed) % limit);
}

/* Returns the bytes of a random field. They are empty if the message is empty or malformed. */
static inline struct wire draw_field(struct wire message, struct wire_field *field, unsigned *seed)
{
	struct wire chosen = {};
	struct wire_field each;
	size_t count = 0;

	for (const uint8_t *at = message.at; wire_next(&message, &each); at = message.at) {
		if (!draw(seed, ++count)) {
			*field = each;
			chosen = (struct wire){ at, message.at };
		}
	}
	return wire_size(message) ? (struct wire){} : chosen;
}

static inline void mutate_integer(struct wire_field field, struct bytes *out, unsigned *seed)
{
	static const uint64_t edges[] = { 0,	      1,	  64,
					  UINT32_MAX, 1ULL << 53, INT64_MAX,
					  UINT64_MAX, 1ULL << 63, MAX_TRACE_TIME_NS };

	LLVMFuzzerMutate((uint8_t *)&field.value, sizeof(field.value), sizeof(field.value));
	wire_put_number(out, field.number,
			draw(seed, 3) ? field.value : edges[draw(seed, COUNT_OF(edges))]);
}

static inline void mutate_double(struct wire_field field, struct bytes *out, unsigned *seed)
{
	static const double edges[] = { 0, -1, 1e-300, 1e19, DBL_MAX, -DBL_MAX, INFINITY, NAN };
	double value = edges[draw(seed, COUNT_OF(edges))];

	if (draw(seed, 3)) {
		memcpy(&value, field.bytes.at, sizeof(value));
		LLVMFuzzerMutate((uint8_t *)&value, sizeof(value), sizeof(value));
	}
	wire_put_varint(out, field.number << 3 | WIRE_FIXED64);
	bytes_append(out, &value, sizeof(value));
}

static inline void compress_packets(uint32_t kind, const struct bytes *packets, struct bytes *out)
{
	uLongf size = 2 * packets->size + 256;
	uint8_t *to = bytes_reserve(out, size);

	if (kind == PACKET_ZLIB)
		CHECK(compress2(to, &size, packets->data, packets->size, Z_BEST_SPEED) == Z_OK);
	else
		size = ZSTD_compress(to, size, packets->data, packets->size, 1);
	out->size = size;
}

// NOLINTBEGIN(misc-no-recursion): messages nest, and the input's size bounds the depth.
static inline void mutate_message(struct wire message, int depth, struct bytes *out,
				  unsigned *seed);

static inline void mutate_bytes(struct wire_field field, int depth, struct bytes *out,
				unsigned *seed)
{
	struct packet packet = { .kind = field.number, .payload = field.bytes };
	struct bytes inner = {}, content = {}, changed = {};

	if (depth == FIELDS_OF_PACKET &&
	    (field.number == PACKET_ZLIB || field.number == PACKET_ZSTD) && draw(seed, 4) &&
	    !packet_inflate(&packet, &content) && content.size <= MAX_MUTATED_CONTENT) {
		mutate_message((struct wire){ content.data, content.data + content.size },
			       FIELDS_OF_TRACE, &changed, seed);
		compress_packets(field.number, &changed, &inner);
	} else {
		mutate_message(field.bytes, depth + 1, &inner, seed);
	}
	wire_put_bytes(out, field.number, inner.data, inner.size);
	bytes_done(&inner);
	bytes_done(&content);
	bytes_done(&changed);
}

/* Changes, drops or repeats one field, however deep, and keeps the lengths around it right. */
static inline void mutate_message(struct wire message, int depth, struct bytes *out, unsigned *seed)
{
	struct wire_field field;
	struct wire chosen = draw_field(message, &field, seed);

	if (!chosen.at || !draw(seed, 16)) {
		bytes_append(out, message.at, wire_size(message));
		bytes_reserve(out, 32);
		out->size = LLVMFuzzerMutate(out->data, out->size, out->size + 32);
		return;
	}
	bytes_append(out, message.at, (size_t)(chosen.at - message.at));
	if (!draw(seed, 8)) {
		for (unsigned copies = 2 * draw(seed, 2); copies; copies--)
			bytes_append(out, chosen.at, wire_size(chosen));
	} else if (field.type == WIRE_VARINT) {
		mutate_integer(field, out, seed);
	} else if (field.type == WIRE_FIXED64) {
		mutate_double(field, out, seed);
	} else {
		mutate_bytes(field, depth, out, seed);
	}
	bytes_append(out, chosen.end, (size_t)(message.end - chosen.end));
}
// NOLINTEND(misc-no-recursion)

/* Changes the trace in place, and returns its new size. */
static inline size_t mutate_trace(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct bytes out = {};

	mutate_message((struct wire){ data, data + size }, FIELDS_OF_TRACE, &out, &seed);
	size = MIN(out.size, max_size);
	if (size)
		memcpy(data, out.data, size);
	bytes_done(&out);
	return size;
}
