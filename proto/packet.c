// SPDX-License-Identifier: Apache-2.0
#include "proto/packet.h"

enum {
	RAILS_DESCRIPTOR = 1,
	RAILS_ENERGY = 2,
	RAILS_UUID = 3,
	ENERGY_INDEX = 1,
	ENERGY_TIMESTAMP_MS = 2,
	ENERGY_VALUE = 3,
};

static uint64_t last_number(struct wire message, uint32_t number)
{
	struct wire_field field;
	uint64_t value = 0;

	while (wire_next(&message, &field))
		if (field.number == number)
			value = field.value;
	return value;
}

uint64_t power_rails_uuid(struct wire payload)
{
	return last_number(payload, RAILS_UUID);
}

static inline bool next_message(struct wire *payload, uint32_t number, struct wire *message)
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
	return next_message(payload, RAILS_DESCRIPTOR, descriptor);
}

bool power_rails_next_energy(struct wire *payload, struct energy_data *energy)
{
	struct wire_field field;
	struct wire message;

	if (next_message(payload, RAILS_ENERGY, &message)) {
		bool sound = true;

		*energy = (struct energy_data){};
		while (wire_next(&message, &field)) {
			sound &= field.type == WIRE_VARINT || field.number > ENERGY_VALUE;
			if (field.number == ENERGY_INDEX) {
				energy->index = (uint32_t)field.value;
			} else if (field.number == ENERGY_VALUE) {
				energy->energy_uj = field.value;
			} else if (field.number == ENERGY_TIMESTAMP_MS) {
				energy->timestamp_ms = field.value;
				energy->has_timestamp_ms = true;
			}
		}
		/* With no time it is counted as unusable, where a guess would pass for a sample. */
		if (!sound || wire_size(message))
			*energy = (struct energy_data){ energy->index, .has_timestamp_ms = true };
		return true;
	}
	return false;
}

static bool is_well_formed(struct wire message)
{
	struct wire_field field;

	while (wire_next(&message, &field))
		continue;
	return !wire_size(message);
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
			packet->default_clock = (uint32_t)last_number(field.bytes, PACKET_CLOCK);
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
	       (packet->kind != PACKET_POWER_RAILS || is_well_formed(packet->payload));
}
