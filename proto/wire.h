// SPDX-License-Identifier: Apache-2.0
/*
 * Reads and writes protobuf fields in place. A trace is mostly packets to skip and millions of
 * samples, and unpacking those with protobuf-c would take several times as long.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/bytes.h"

/* Unpacks a message of a type such as `track_event`. Returns NULL if it is malformed. */
#define WIRE_UNPACK(type, wire) pf__##type##__unpack(NULL, wire_size(wire), (wire).at)
/* Frees an unpacked message, which may be NULL, when its variable goes out of scope. */
#define AUTO_MESSAGE __attribute__((cleanup(free_message)))

#define WIRE_TAG(number, type) ((number) << 3 | (type))

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* The unread part of a message. */
struct wire {
	const uint8_t *at, *end;
};

struct wire_field {
	uint32_t number;
	enum wire_type type;
	uint64_t value;
	struct wire bytes;
};

static inline void free_message(void *pointer)
{
	protobuf_c_message_free_unpacked(*(ProtobufCMessage **)pointer, NULL);
}

static inline size_t wire_size(struct wire wire)
{
	return (size_t)(wire.end - wire.at);
}

static inline bool wire_varint(struct wire *wire, uint64_t *value)
{
	const uint8_t *at = wire->at;
	uint64_t sum = 0;

	for (unsigned shift = 0; shift < 64 && at < wire->end; shift += 7) {
		uint8_t byte = *at++;

		sum |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			wire->at = at;
			*value = sum;
			return true;
		}
	}
	return false;
}

/* Reads the next field. At the end or at a malformed field, returns false and consumes nothing. */
static inline bool wire_next(struct wire *wire, struct wire_field *field)
{
	struct wire rest = *wire;
	uint64_t key, size = 0;

	if (!wire_varint(&rest, &key) || key < 8 || key > UINT32_MAX)
		return false;
	field->number = (uint32_t)(key >> 3);
	field->type = key & 7;
	field->value = 0;
	if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
		size = field->type == WIRE_FIXED64 ? 8 : 4;
	else if ((field->type != WIRE_VARINT && field->type != WIRE_BYTES) ||
		 !wire_varint(&rest, field->type == WIRE_BYTES ? &size : &field->value))
		return false;
	if (size > wire_size(rest))
		return false;
	field->bytes = (struct wire){ rest.at, rest.at + size };
	wire->at = field->bytes.end;
	return true;
}

/* Needs room for 10 bytes. Returns the end of the varint. */
static inline uint8_t *wire_store_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

static inline void wire_put_varint(struct bytes *out, uint64_t value)
{
	uint8_t *end = wire_store_varint(bytes_reserve(out, 10), value);

	out->size = (size_t)(end - out->data);
}

static inline void wire_put_number(struct bytes *out, uint32_t number, uint64_t value)
{
	wire_put_varint(out, number << 3 | WIRE_VARINT);
	wire_put_varint(out, value);
}

static inline void wire_put_bytes(struct bytes *out, uint32_t number, const void *data, size_t size)
{
	wire_put_varint(out, number << 3 | WIRE_BYTES);
	wire_put_varint(out, size);
	bytes_append(out, data, size);
}

static inline void wire_put_message(struct bytes *out, uint32_t number,
				    const ProtobufCMessage *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);

	wire_put_varint(out, number << 3 | WIRE_BYTES);
	wire_put_varint(out, size);
	out->size += protobuf_c_message_pack(message, bytes_reserve(out, size));
}
