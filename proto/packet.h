// SPDX-License-Identifier: Apache-2.0
/* Parses the few fields of a Perfetto TracePacket that a reader of power rails needs. */
#pragma once

#include "proto/energy_sum.h"
#include "proto/wire.h"

#define MAX_PACKET_BYTES ((size_t)64 * 1024 * 1024)

/* The largest valid timestamp: beyond any real clock, yet sums of times cannot overflow. */
#define MAX_TRACE_TIME_NS (UINT64_C(1) << 62)

/* Field numbers of TracePacket. trace.proto explains those that we write. */
enum packet_field {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_SYS_STATS = 7,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_CONFIG = 33,
	PACKET_TRACE_STATS = 35,
	PACKET_SYNC_MARKER = 36,
	PACKET_POWER_RAILS = 40,
	PACKET_PREVIOUS_DROPPED = 42,
	PACKET_SYSTEM_INFO = 45,
	PACKET_ZLIB = 50,
	PACKET_CLOCK = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_PERF_SAMPLE = 66,
	PACKET_SERVICE_EVENT = 69,
	PACKET_TRACE_UUID = 89,
	PACKET_MACHINE = 98,
	PACKET_REMOTE_CLOCK_SYNC = 107,
	PACKET_ZSTD = 133,
};

/* Field numbers of PowerRails and of EnergyData. */
enum {
	RAILS_DESCRIPTOR = 1,
	RAILS_ENERGY = 2,
	RAILS_UUID = 3,
	ENERGY_INDEX = 1,
	ENERGY_TIMESTAMP_MS = 2,
	ENERGY_VALUE = 3,
	ENERGY_FJ = 1000,
};

enum {
	TRACE_PACKET_FIELD = 1,
	/* The byte that starts each packet in a file. */
	TRACE_PACKET_TAG = WIRE_TAG(TRACE_PACKET_FIELD, WIRE_BYTES),
	CLOCK_ID_REALTIME = 1,
	CLOCK_ID_MONOTONIC = 3,
	CLOCK_ID_BOOTTIME = 6,
	/* The bits of a packet's sequence_flags. */
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2,
	/* The largest page of shared memory that we ask traced for, and so our largest chunk. */
	SHARED_MAX_PAGE = 32 * 1024,
};

struct packet {
	/* The byte offset in the file of this packet, or of the compressed packet that holds it. */
	uint64_t offset;
	struct wire whole;
	/* These are 0 if absent. */
	uint64_t timestamp;
	uint32_t clock, sequence, machine;
	bool follows_loss;
	/* The default clock that this packet sets for later packets of its sequence. */
	uint32_t default_clock;
	/* The payload's field number and bytes. Of several, one that we parse is preferred. */
	uint32_t kind;
	struct wire payload;
	/* Set only for a PowerRails payload. */
	uint64_t session_uuid;
	bool has_descriptors;
};

struct energy_data {
	uint32_t index;
	struct energy_sum sum;
	bool has_timestamp_ms;
	uint64_t timestamp_ms;
};

/* Returns false if the packet or its PowerRails payload is malformed. */
bool packet_parse(struct wire bytes, struct packet *packet);

/* Each reads the next item of a PowerRails payload and moves past it. False at the end. */
bool power_rails_next_descriptor(struct wire *payload, struct wire *descriptor);
bool power_rails_next_energy(struct wire *payload, struct energy_data *energy);
