// SPDX-License-Identifier: Apache-2.0
#include "proto/read/sample_batch.h"

#include <endian.h>
#include <string.h>

#define LOW_BITS UINT64_C(0x7f7f7f7f7f7f7f7f)

enum {
	WORD = sizeof(uint64_t),
	MAX_SHORT_VARINT = 16383,
	/*
	 * The most vectors that may lie between a timestamp and its payload, and after the samples.
	 */
	HEAD_VECTORS = 1,
	TAIL_VECTORS = 2,
	/* Words are loaded before their place is checked, up to this far past a packet's end. */
	READ_AHEAD = 64,
	/* A repeat has at most as many samples as a stream has rails for one uuid. */
	MAX_REPEAT_SAMPLES = SAMPLE_BATCH_SIZE / 2,
	/* The two bytes of this tag, as a little-endian number. */
	FJ_TAG = (WIRE_TAG(ENERGY_FJ, WIRE_VARINT) >> 7) << 8 | 0x80 |
		 (WIRE_TAG(ENERGY_FJ, WIRE_VARINT) & 0x7f),
};

typedef uint64_t vector __attribute__((vector_size(2 * WORD)));

/* Bytes to compare a vector at a time. */
struct pattern {
	vector bytes[TAIL_VECTORS], masks[TAIL_VECTORS];
	size_t size;
};

/* A repeat is a timestamp, `head`, the payload's length, samples, and `tail`. */
struct layout {
	struct pattern head, tail;
	/* How many bytes of `tail` are within the payload. */
	size_t uuid_size;
	bool seen_fj;
};

static inline uint64_t load_word(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, WORD);
	return le64toh(word);
}

static bool pattern_init(struct pattern *pattern, struct wire bytes, size_t vectors)
{
	*pattern = (struct pattern){ .size = wire_size(bytes) };
	if (pattern->size > vectors * sizeof(vector))
		return false;
	memcpy(pattern->bytes, bytes.at, pattern->size);
	memset(pattern->masks, 0xff, pattern->size);
	return true;
}

static inline bool pattern_is_at(const struct pattern *pattern, const uint8_t *at, size_t vectors)
{
	vector difference = {}, found;

	for (size_t i = 0; i < vectors; i++) {
		memcpy(&found, at + i * sizeof(found), sizeof(found));
		difference |= (found & pattern->masks[i]) ^ pattern->bytes[i];
	}
	return !(difference[0] | difference[1]);
}

/* Reads a varint of one or two bytes. A longer one gives more than MAX_SHORT_VARINT. */
static inline size_t read_short_varint(const uint8_t **at)
{
	size_t value = *(*at)++;

	return value < 0x80 ? value : (value & 0x7f) | (size_t) * (*at)++ << 7;
}

/*
 * Reads a varint of up to 8 bytes, and returns its size, or 9 if it is longer. It has no branches,
 * since noise in the values makes their sizes unpredictable.
 */
static inline size_t read_word_varint(const uint8_t *at, uint64_t *value)
{
	/* The 1 carries up to the first byte whose top bit is clear, and sets that bit. */
	uint64_t word = load_word(at), end = (word | LOW_BITS) + 1;

	word &= LOW_BITS & (end ^ (end - 1));
	/*
	 * Moving the lower half of each pair up closes the gaps between 7 bits, then 14, then 28.
	 */
	word += word & 0x00ff00ff00ff00ff;
	word += 3 * (word & 0x0000ffff0000ffff);
	*value = (uint32_t)word >> 3 | word >> 32 << 25;
	return end ? (unsigned)__builtin_ctzll(end) / 8 + 1 : WORD + 1;
}

/*
 * Reads an index, an energy and perhaps femtojoules. Returns their end, or NULL for other bytes.
 * Once a sample has had femtojoules, any may, so from then on they are read without a branch.
 */
static inline const uint8_t *read_sample(const uint8_t *at, struct energy_data *energy,
					 bool *seen_fj)
{
	if (at[0] != WIRE_TAG(RAILS_ENERGY, WIRE_BYTES) ||
	    at[2] != WIRE_TAG(ENERGY_INDEX, WIRE_VARINT))
		return NULL;

	const uint8_t *end = at + 2 + at[1];

	at += 3;

	size_t index = read_short_varint(&at);

	if (index > MAX_SHORT_VARINT || *at++ != WIRE_TAG(ENERGY_VALUE, WIRE_VARINT))
		return NULL;

	size_t uj_size = read_word_varint(at, &energy->sum.uj);

	if (uj_size > WORD)
		return NULL;
	at += uj_size;
	energy->index = (uint32_t)index;
	energy->has_timestamp_ms = false;
	energy->sum.fj = 0;
	*seen_fj |= at != end;
	if (!*seen_fj)
		return end;

	uint64_t fj, present = -(uint64_t)(at != end);
	size_t fj_size = read_word_varint(at + 2, &fj);
	uint64_t faults = ((uint16_t)load_word(at) ^ FJ_TAG) | (uint64_t)(at + 2 + fj_size - end) |
			  (fj_size > WORD) | (fj >= FJ_PER_UJ);

	energy->sum.fj = (uint32_t)(fj & present);
	return faults & present ? NULL : end;
}

/*
 * Adds the samples of the packet at `at` and returns its end, or returns NULL if it is no repeat.
 */
static inline const uint8_t *read_repeat(struct layout *layout, const uint8_t *at,
					 const uint8_t *limit, uint64_t offset,
					 struct packet_sample **next)
{
	if (limit - at < READ_AHEAD || *at++ != TRACE_PACKET_TAG)
		return NULL;

	size_t size = read_short_varint(&at);

	if (size > MAX_SHORT_VARINT || size + READ_AHEAD > (size_t)(limit - at))
		return NULL;

	const uint8_t *end = at + size;
	uint64_t timestamp;

	if (*at++ != WIRE_TAG(PACKET_TIMESTAMP, WIRE_VARINT))
		return NULL;

	size_t timestamp_size = read_word_varint(at, &timestamp);
	struct wire rest = { at + timestamp_size, end };

	if (timestamp_size > WORD) {
		rest.at = at;
		if (!wire_varint(&rest, &timestamp))
			return NULL;
	}
	if (!pattern_is_at(&layout->head, rest.at, HEAD_VECTORS))
		return NULL;
	at = rest.at + layout->head.size;

	size_t payload_size = read_short_varint(&at);
	ptrdiff_t samples_size = (ptrdiff_t)(payload_size - layout->uuid_size);

	if (samples_size <= 0 || samples_size + (ptrdiff_t)layout->tail.size != end - at ||
	    payload_size > MAX_SHORT_VARINT ||
	    !pattern_is_at(&layout->tail, at + samples_size, TAIL_VECTORS))
		return NULL;

	struct packet_sample *sample = *next;
	const uint8_t *samples_end = at + samples_size;

	do {
		sample->timestamp = timestamp;
		sample->offset = offset;
		at = read_sample(at, &sample++->energy, &layout->seen_fj);
		if (!at)
			return NULL;
	} while (at < samples_end && sample < *next + MAX_REPEAT_SAMPLES);
	if (at != samples_end)
		return NULL;
	*next = sample;
	return end;
}

/* Returns false if a packet like this one needs parsing, since it has more than samples to tell. */
static bool find_layout(const struct packet *packet, struct layout *layout)
{
	struct wire rest = packet->whole, head, uuid = packet->payload;
	struct wire_field field;
	uint64_t tag;

	if (packet->has_descriptors || packet->follows_loss || packet->default_clock ||
	    !wire_next(&rest, &field) || field.number != PACKET_TIMESTAMP)
		return false;
	head = rest;
	for (struct wire before = rest; wire_next(&rest, &field); before = rest) {
		if (field.number == PACKET_TIMESTAMP)
			return false;
		if (field.type == WIRE_BYTES && field.bytes.at == packet->payload.at &&
		    wire_varint(&before, &tag))
			head.end = before.at;
	}
	for (rest = uuid; wire_next(&rest, &field) && field.number == RAILS_ENERGY;)
		uuid = rest;
	layout->seen_fj = false;
	layout->uuid_size = wire_size(uuid);
	return !wire_size(rest) && pattern_init(&layout->head, head, HEAD_VECTORS) &&
	       pattern_init(&layout->tail, (struct wire){ uuid.at, packet->whole.end },
			    TAIL_VECTORS);
}

size_t sample_batch_decode(const struct packet *packet, const uint8_t *end, uint64_t end_offset,
			   sample_batch_consumer *consume, void *context)
{
	struct sample_batch batch;
	struct packet_sample *next = batch.samples;
	struct wire payload = packet->payload;
	struct layout layout;
	const uint8_t *at = packet->whole.end, *after;
	bool has_layout = find_layout(packet, &layout), more;

	batch.packet = packet;
	do {
		struct packet_sample *full = batch.samples + SAMPLE_BATCH_SIZE - MAX_REPEAT_SAMPLES;

		for (; next < full && power_rails_next_energy(&payload, &next->energy); next++) {
			next->timestamp = packet->timestamp;
			next->offset = packet->offset;
		}
		for (; has_layout && next < full; at = after) {
			uint64_t offset = end_offset ? end_offset + (size_t)(at - packet->whole.end)
						     : packet->offset;

			after = read_repeat(&layout, at, end, offset, &next);
			if (!after)
				break;
		}
		more = next >= full;
		batch.count = (size_t)(next - batch.samples);
		if (batch.count)
			consume(context, &batch);
		next = batch.samples;
	} while (more);
	return (size_t)(at - packet->whole.end);
}
