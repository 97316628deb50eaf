// SPDX-License-Identifier: Apache-2.0
#include "proto/packet.h"

static uint64_t last_value_of_field(struct wire message, uint32_t number)
{
	struct wire_field field;
	uint64_t value = 0;

	while (wire_next(&message, &field))
		if (field.number == number)
			value = field.value;
	return value;
}

static inline bool next_submessage_in_field(struct wire *payload, uint32_t number,
					    struct wire *message)
{
	struct wire_field field;

	while (wire_next(payload, &field)) {
		if (field.number == number && field.type == WIRE_BYTES) {
			*message = field.bytes;
			return true;
		}
	}
	return false;
}

bool power_rails_next_descriptor(struct wire *payload, struct wire *descriptor)
{
	return next_submessage_in_field(payload, RAILS_DESCRIPTOR, descriptor);
}

/* Fast path: nearly all of a trace is samples with a one-byte tag and a one-byte length. */
static inline bool next_sample_fast_path(struct wire *payload, struct wire *message)
{
	const uint8_t *at = payload->at;

	if (wire_size(*payload) < 2 || at[0] != WIRE_TAG(RAILS_ENERGY, WIRE_BYTES) ||
	    at[1] >= 0x80 || at[1] > wire_size(*payload) - 2)
		return false;
	payload->at = at + 2 + at[1];
	*message = (struct wire){ at + 2, payload->at };
	return true;
}

/* Fast path for the usual sample: an index below 128, then the energy. */
static inline bool parse_sample_fast_path(struct wire message, struct energy_data *energy)
{
	const uint8_t *at = message.at;

	if (wire_size(message) < 4 || at[0] != WIRE_TAG(ENERGY_INDEX, WIRE_VARINT) ||
	    at[1] >= 0x80 || at[2] != WIRE_TAG(ENERGY_VALUE, WIRE_VARINT))
		return false;
	message.at += 3;
	energy->index = at[1];
	energy->has_timestamp_ms = false;
	energy->timestamp_ms = 0;
	energy->sum.fj = 0;
	return wire_varint(&message, &energy->sum.uj) && !wire_size(message);
}

static void parse_sample_slow_path(struct wire message, struct energy_data *energy)
{
	struct wire_field field;
	bool valid = true;

	*energy = (struct energy_data){};
	while (wire_next(&message, &field)) {
		valid &= field.type == WIRE_VARINT || field.number > ENERGY_VALUE;
		if (field.number == ENERGY_INDEX) {
			energy->index = (uint32_t)field.value;
		} else if (field.number == ENERGY_VALUE) {
			energy->sum.uj = field.value;
		} else if (field.number == ENERGY_FJ && field.type == WIRE_VARINT) {
			energy->sum.fj = field.value < FJ_PER_UJ ? (uint32_t)field.value : 0;
		} else if (field.number == ENERGY_TIMESTAMP_MS) {
			energy->timestamp_ms = field.value;
			energy->has_timestamp_ms = true;
		}
	}
	/* A malformed sample gets the time 0, so that readers count it as unusable. */
	if (!valid || wire_size(message))
		*energy = (struct energy_data){ energy->index, .has_timestamp_ms = true };
}

bool power_rails_next_energy(struct wire *payload, struct energy_data *energy)
{
	struct wire message;

	if (!next_sample_fast_path(payload, &message) &&
	    !next_submessage_in_field(payload, RAILS_ENERGY, &message))
		return false;
	if (!parse_sample_fast_path(message, energy))
		parse_sample_slow_path(message, energy);
	return true;
}

static bool find_rails_uuid_and_descriptors(struct packet *packet)
{
	struct wire rest = packet->payload, sample;
	struct wire_field field;

	for (;;) {
		if (next_sample_fast_path(&rest, &sample))
			continue;
		if (!wire_next(&rest, &field))
			return !wire_size(rest);
		packet->has_descriptors |= field.number == RAILS_DESCRIPTOR;
		if (field.number == RAILS_UUID)
			packet->session_uuid = field.value;
	}
}

static bool is_known_payload(uint32_t number)
{
	return number == PACKET_CLOCK_SNAPSHOT || number == PACKET_TRACK_EVENT ||
	       number == PACKET_POWER_RAILS || number == PACKET_ZLIB || number == PACKET_ZSTD ||
	       number == PACKET_TRACK_DESCRIPTOR || number == PACKET_SERVICE_EVENT;
}

bool packet_parse(struct wire bytes, struct packet *packet)
{
	struct wire_field field;

	*packet = (struct packet){ .whole = bytes };
	while (wire_next(&bytes, &field)) {
		if (field.type == WIRE_BYTES && field.number == PACKET_DEFAULTS) {
			packet->default_clock =
				(uint32_t)last_value_of_field(field.bytes, PACKET_CLOCK);
		} else if (field.type == WIRE_BYTES && !is_known_payload(packet->kind)) {
			packet->kind = field.number;
			packet->payload = field.bytes;
		} else if (field.number == PACKET_TIMESTAMP) {
			packet->timestamp = field.value;
		} else if (field.number == PACKET_CLOCK) {
			packet->clock = (uint32_t)field.value;
		} else if (field.number == PACKET_SEQUENCE) {
			packet->sequence = (uint32_t)field.value;
		} else if (field.number == PACKET_PREVIOUS_DROPPED) {
			packet->follows_loss = field.value;
		} else if (field.number == PACKET_MACHINE) {
			packet->machine = (uint32_t)field.value;
		}
	}
	return !wire_size(bytes) &&
	       (packet->kind != PACKET_POWER_RAILS || find_rails_uuid_and_descriptors(packet));
}
