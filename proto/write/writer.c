// SPDX-License-Identifier: Apache-2.0
#include "proto/write/writer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "proto/packet.h"

enum {
	/* The lowest packet sequence id that we use, since traced itself uses 1. */
	FIRST_SEQUENCE_ID = 2,
	/* The most bytes of a sample, and of a PowerRails message's session_uuid. */
	ENERGY_BOUND = 23,
	UUID_BOUND = 11,
	ROOM_POLL_US = 2000,
};

struct writer_rail {
	/* Both are encoded as fields of PowerRails. */
	struct bytes descriptor;
	uint8_t uuid_field[UUID_BOUND], uuid_size;
	uint64_t session_uuid;
	uint64_t described_in_block;
};

struct writer_track {
	Pf__TrackDescriptor descriptor;
	uint64_t described_in_block;
};

/*
 * The packet that is being filled with the samples of one timestamp. It lies just past the block's
 * `size`, and is encoded there, since protobuf-c would take longer than all the rest of an import.
 */
struct sample_packet {
	int64_t time_ns;
	/* One of its rails. They all have the same uuid. */
	const struct writer_rail *rail;
	/* 0 if no packet is open. */
	size_t count;
	/* Where its PowerRails message starts, where the samples in that start, and their end. */
	uint8_t *message, *energies, *end;
};

struct writer {
	struct sink *sink;
	uint32_t sequence_id, machine_id;
	uint64_t first_uuid;
	struct block block;
	/* The number of the block being filled. It starts at 1, so that 0 can mean "no block". */
	uint64_t block_number;
	uint64_t samples_in_block, marks_in_block;
	bool follows_loss;
	int64_t wait_until_ns;
	struct writer_counts counts;
	struct writer_rail *rails;
	size_t rail_count;
	struct writer_track *tracks;
	size_t track_count;
	struct sample_packet samples;
};

static inline uint8_t *store_number(uint8_t *at, uint32_t field, uint64_t value)
{
	return wire_store_varint(wire_store_varint(at, field << 3 | WIRE_VARINT), value);
}

/* Leaves one byte for the length, and returns where the message starts. */
static inline uint8_t *begin_message(uint8_t *at, uint32_t field)
{
	return wire_store_varint(at, field << 3 | WIRE_BYTES) + 1;
}

/* Stores the length, and moves the message if that takes more than a byte. Returns its new end. */
static inline uint8_t *end_message(uint8_t *start, uint8_t *end)
{
	size_t size = (size_t)(end - start);

	if (size >= 1 << 7)
		end = (uint8_t *)memmove(start + 1 + (size >= 1 << 14), start, size) + size;
	wire_store_varint(start - 1, size);
	return end;
}

/* Returns where the next packet's fields start, after its tag if any, and a byte of length. */
static uint8_t *packet_start(const struct writer *writer)
{
	return writer->block.data + writer->block.size + 1 +
	       (writer->sink->framing == FRAMING_FILE);
}

static void end_packet(struct writer *writer, uint8_t *end)
{
	struct block *block = &writer->block;
	uint8_t *frame = block->data + block->size;
	size_t size = (size_t)(end_message(packet_start(writer), end) - frame);

	if (writer->sink->framing == FRAMING_FILE)
		*frame = TRACE_PACKET_TAG;
	block->size += size;
	block->packet_count++;
	writer->counts.bytes += size;
	writer->follows_loss = false;
}

static void append_packet(struct writer *writer, Pf__TracePacket *packet)
{
	uint8_t *start = packet_start(writer);

	packet->has_trusted_packet_sequence_id = writer->sink->framing == FRAMING_FILE;
	packet->trusted_packet_sequence_id = writer->sequence_id;
	packet->has_machine_id = writer->machine_id != 0;
	packet->machine_id = writer->machine_id;
	packet->has_previous_packet_dropped = writer->follows_loss;
	packet->previous_packet_dropped = 1;
	end_packet(writer, start + pf__trace_packet__pack(packet, start));
}

Pf__TracePacket packet_with_timestamp(int64_t time_ns, Pf__TracePacket__DataCase data)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	packet.has_timestamp = packet.has_timestamp_clock_id = true;
	packet.timestamp = (uint64_t)time_ns;
	packet.timestamp_clock_id = CLOCK_ID_BOOTTIME;
	packet.data_case = data;
	return packet;
}

static void begin_sample_packet(struct writer *writer, const struct writer_rail *rail,
				int64_t time_ns)
{
	uint8_t *at = store_number(packet_start(writer), PACKET_TIMESTAMP, (uint64_t)time_ns);

	if (writer->sink->framing == FRAMING_FILE)
		at = store_number(at, PACKET_SEQUENCE, writer->sequence_id);
	at = begin_message(at, PACKET_POWER_RAILS);
	writer->samples = (struct sample_packet){ time_ns, rail, 0, at, at, at };
}

static void end_sample_packet(struct writer *writer)
{
	struct sample_packet *samples = &writer->samples;

	if (!samples->count)
		return;
	memcpy(samples->end, samples->rail->uuid_field, UUID_BOUND);

	uint8_t *at = end_message(samples->message, samples->end + samples->rail->uuid_size);

	if (writer->follows_loss)
		at = store_number(at, PACKET_PREVIOUS_DROPPED, 1);
	at = store_number(at, PACKET_CLOCK, CLOCK_ID_BOOTTIME);
	if (writer->machine_id)
		at = store_number(at, PACKET_MACHINE, writer->machine_id);
	end_packet(writer, at);
	writer->samples_in_block += samples->count;
	samples->count = 0;
}

static void start_empty_block(struct writer *writer)
{
	writer->block.size = writer->block.packet_count = 0;
	writer->samples_in_block = writer->marks_in_block = 0;
	writer->block_number++;
}

int writer_commit(struct writer *writer)
{
	end_sample_packet(writer);
	if (!writer->block.size)
		return 0;

	int error;

	while ((error = writer->sink->write(writer->sink, &writer->block)) == -ENOBUFS &&
	       now_ns() < writer->wait_until_ns)
		usleep(ROOM_POLL_US);
	if (!error)
		start_empty_block(writer);
	return error;
}

static bool block_has_room(const struct writer *writer, size_t size, size_t packets)
{
	return writer->block.size + size <= writer->sink->block_size &&
	       (writer->sink->framing == FRAMING_FILE ||
		writer->block.packet_count + packets <= SINK_MAX_PACKETS);
}

__attribute__((noinline)) static void commit_or_drop_block(struct writer *writer)
{
	if (writer_commit(writer) == 0)
		return;
	writer->counts.dropped_blocks++;
	writer->counts.dropped_samples += writer->samples_in_block;
	writer->counts.dropped_marks += writer->marks_in_block;
	writer->follows_loss = true;
	start_empty_block(writer);
}

bool writer_has_room(struct writer *writer, size_t size, size_t packets)
{
	end_sample_packet(writer);
	return block_has_room(writer, size, packets);
}

void writer_reserve(struct writer *writer, size_t size, size_t packets)
{
	if (!writer_has_room(writer, size, packets))
		commit_or_drop_block(writer);
}

void writer_write_packet(struct writer *writer, Pf__TracePacket *packet)
{
	size_t size = WRITER_PACKET_BOUND + pf__trace_packet__get_packed_size(packet);

	assert(size <= writer->sink->block_size);
	writer_reserve(writer, size, 1);
	append_packet(writer, packet);
}

static bool has_room_for_sample(const struct writer *writer, const struct writer_rail *rail)
{
	const struct sample_packet *samples = &writer->samples;
	size_t size = WRITER_PACKET_BOUND + ENERGY_BOUND;

	if (samples->count)
		size += (size_t)(samples->end - samples->message);
	if (rail->described_in_block != writer->block_number)
		size += rail->descriptor.size;
	return block_has_room(writer, size, 1);
}

static void insert_rail_descriptor(struct sample_packet *samples, const struct bytes *descriptor)
{
	memmove(samples->energies + descriptor->size, samples->energies,
		(size_t)(samples->end - samples->energies));
	memcpy(samples->energies, descriptor->data, descriptor->size);
	samples->energies += descriptor->size;
	samples->end += descriptor->size;
}

__attribute__((flatten)) void writer_write_sample(struct writer *writer, size_t handle,
						  int64_t time_ns, struct energy_sum sum)
{
	struct writer_rail *rail = &writer->rails[handle];
	struct sample_packet *samples = &writer->samples;

	if (samples->count &&
	    (time_ns != samples->time_ns || rail->session_uuid != samples->rail->session_uuid ||
	     samples->count == WRITER_RAILS_PER_UUID))
		end_sample_packet(writer);
	if (!has_room_for_sample(writer, rail))
		commit_or_drop_block(writer);
	if (!samples->count)
		begin_sample_packet(writer, rail, time_ns);
	if (rail->described_in_block != writer->block_number) {
		rail->described_in_block = writer->block_number;
		insert_rail_descriptor(samples, &rail->descriptor);
	}

	uint8_t *energy = begin_message(samples->end, RAILS_ENERGY);
	uint8_t *at = store_number(energy, ENERGY_INDEX, handle % WRITER_RAILS_PER_UUID);

	at = store_number(at, ENERGY_VALUE, sum.uj);
	if (sum.fj)
		at = store_number(at, ENERGY_FJ, sum.fj);
	_Static_assert(ENERGY_BOUND < 1 << 7, "its length must take one byte");
	energy[-1] = (uint8_t)(at - energy);
	samples->end = at;
	samples->count++;
}

static void write_track_descriptor_once(struct writer *writer, struct writer_track *track)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	if (track->described_in_block == writer->block_number)
		return;
	track->described_in_block = writer->block_number;
	packet.data_case = PF__TRACE_PACKET__DATA_TRACK_DESCRIPTOR;
	packet.track_descriptor = &track->descriptor;
	append_packet(writer, &packet);
}

static void write_event(struct writer *writer, struct writer_track *track, char *category,
			const struct event *event)
{
	struct writer_track *root = &writer->tracks[WRITER_ROOT_TRACK];
	Pf__TracePacket packet =
		packet_with_timestamp(event->time_ns, PF__TRACE_PACKET__DATA_TRACK_EVENT);
	Pf__TrackEvent message = PF__TRACK_EVENT__INIT;
	Pf__DebugAnnotation *annotations[EVENT_MAX_ANNOTATIONS];

	for (size_t i = 0; i < event->annotation_count; i++)
		annotations[i] = (Pf__DebugAnnotation *)&event->annotations[i];
	message.has_type = message.has_track_uuid = true;
	message.type = event->type;
	message.has_double_counter_value = event->type == PF__TRACK_EVENT__TYPE__COUNTER;
	message.double_counter_value = event->value;
	message.track_uuid = track->descriptor.uuid;
	message.n_categories = 1;
	message.categories = &category;
	message.name = (char *)event->name;
	message.n_debug_annotations = event->annotation_count;
	message.debug_annotations = annotations;
	packet.track_event = &message;

	size_t packets = 3, size = packets * WRITER_PACKET_BOUND +
				   pf__track_event__get_packed_size(&message) +
				   pf__track_descriptor__get_packed_size(&root->descriptor) +
				   pf__track_descriptor__get_packed_size(&track->descriptor);

	assert(size <= SINK_MIN_BLOCK);
	writer_reserve(writer, size, packets);
	write_track_descriptor_once(writer, root);
	write_track_descriptor_once(writer, track);
	append_packet(writer, &packet);
}

void writer_write_event(struct writer *writer, const struct event *event)
{
	write_event(writer, &writer->tracks[event->track], CATEGORY_AGENT, event);
}

void writer_write_counter(struct writer *writer, size_t track, int64_t time_ns, double value)
{
	writer_write_event(writer, &(struct event){ PF__TRACK_EVENT__TYPE__COUNTER, track, time_ns,
						    .value = value });
}

void writer_write_mark(struct writer *writer, const struct event *event, uint64_t id)
{
	uint64_t root_uuid = writer->tracks[WRITER_ROOT_TRACK].descriptor.uuid;
	bool is_region = event->type != PF__TRACK_EVENT__TYPE__INSTANT;
	struct writer_track track = { PF__TRACK_DESCRIPTOR__INIT };

	track.descriptor.has_uuid = track.descriptor.has_parent_uuid = true;
	/* Instant marks share one track. Perfetto draws tracks of the same name together. */
	track.descriptor.uuid =
		root_uuid + 1 + (is_region ? id % (UINT64_MAX - 1) : UINT64_MAX / 2 + 1);
	track.descriptor.parent_uuid = root_uuid;
	track.descriptor.name = is_region ? (char *)event->name : MARKS_TRACK_NAME;
	write_event(writer, &track, CATEGORY_MARK, event);
	writer->marks_in_block++;
}

/* CLOCK_MONOTONIC is left out if its time is 0. */
static void write_clock_snapshot(struct writer *writer, int64_t boot_ns, int64_t monotonic_ns,
				 int64_t wall_ns)
{
	static const uint32_t ids[] = { CLOCK_ID_BOOTTIME, CLOCK_ID_MONOTONIC, CLOCK_ID_REALTIME };
	const int64_t times_ns[] = { boot_ns, monotonic_ns, wall_ns };
	Pf__ClockSnapshot__Clock clocks[COUNT_OF(ids)], *pointers[COUNT_OF(ids)];
	Pf__ClockSnapshot snapshot = PF__CLOCK_SNAPSHOT__INIT;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		pf__clock_snapshot__clock__init(&clocks[i]);
		clocks[i].has_clock_id = clocks[i].has_timestamp = true;
		clocks[i].clock_id = ids[i];
		clocks[i].timestamp = (uint64_t)times_ns[i];
		if (ids[i] != CLOCK_ID_MONOTONIC || monotonic_ns)
			pointers[snapshot.n_clocks++] = &clocks[i];
	}
	snapshot.clocks = pointers;
	snapshot.has_primary_trace_clock = true;
	snapshot.primary_trace_clock = CLOCK_ID_BOOTTIME;
	packet.data_case = PF__TRACE_PACKET__DATA_CLOCK_SNAPSHOT;
	packet.clock_snapshot = &snapshot;
	writer_write_packet(writer, &packet);
}

void writer_write_clock_snapshot(struct writer *writer)
{
	write_clock_snapshot(writer, now_ns(), clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME));
}

void write_wall_time(struct sink *file, int64_t time_ns, int64_t wall_ns)
{
	struct writer *writer = writer_new(file, ROOT_TRACK_NAME);

	write_clock_snapshot(writer, time_ns, 0, wall_ns);
	writer_commit(writer);
	writer_free(writer);
}

size_t writer_add_rail(struct writer *writer, const char *name, const char *subsystem,
		       uint32_t rate_hz)
{
	size_t handle = writer->rail_count;
	uint32_t index = handle % WRITER_RAILS_PER_UUID;
	struct writer_rail rail = {
		.session_uuid = index	 ? writer->rails[handle - 1].session_uuid
				: handle ? random_uuid()
					 : writer->first_uuid,
	};
	Pf__RailDescriptor descriptor = PF__RAIL_DESCRIPTOR__INIT;

	descriptor.has_index = descriptor.has_sampling_rate = true;
	descriptor.index = index;
	descriptor.rail_name = (char *)name;
	descriptor.subsys_name = (char *)subsystem;
	descriptor.sampling_rate = rate_hz;
	wire_put_message(&rail.descriptor, RAILS_DESCRIPTOR, &descriptor.base);
	rail.uuid_size = (uint8_t)(store_number(rail.uuid_field, RAILS_UUID, rail.session_uuid) -
				   rail.uuid_field);
	/* The open packet points into `rails`, which may be reallocated. */
	end_sample_packet(writer);
	APPEND(writer->rails, writer->rail_count) = rail;
	return handle;
}

size_t writer_add_track(struct writer *writer, const char *name)
{
	struct writer_track track = { .descriptor = PF__TRACK_DESCRIPTOR__INIT };

	track.descriptor.has_uuid = true;
	track.descriptor.uuid = random_uuid();
	track.descriptor.name = xstrdup(name);
	if (writer->track_count) {
		track.descriptor.has_parent_uuid = true;
		track.descriptor.parent_uuid = writer->tracks[WRITER_ROOT_TRACK].descriptor.uuid;
	}
	APPEND(writer->tracks, writer->track_count) = track;
	return writer->track_count - 1;
}

size_t writer_add_counter(struct writer *writer, const char *name, const char *unit)
{
	size_t handle = writer_add_track(writer, name);
	Pf__CounterDescriptor *counter = xcalloc(1, sizeof(*counter));

	pf__counter_descriptor__init(counter);
	counter->unit_name = (char *)unit;
	writer->tracks[handle].descriptor.counter = counter;
	return handle;
}

struct writer *writer_new(struct sink *sink, const char *root_track_name)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->sink = sink;
	writer->first_uuid = random_uuid();
	/* Random, so that files joined with cat most likely keep their sequences apart. */
	writer->sequence_id = FIRST_SEQUENCE_ID + (uint32_t)(random_uuid() % 16000);
	writer->block.data = xcalloc(1, sink->block_size);
	start_empty_block(writer);
	writer_add_track(writer, root_track_name);
	return writer;
}

void writer_set_identity(struct writer *writer, uint64_t session_uuid, uint32_t sequence_id,
			 uint32_t machine_id)
{
	writer->first_uuid = session_uuid;
	writer->sequence_id = sequence_id;
	writer->machine_id = machine_id;
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	FOR_EACH(rail, writer->rails, writer->rail_count)
		bytes_done(&rail->descriptor);
	FOR_EACH(track, writer->tracks, writer->track_count) {
		free(track->descriptor.name);
		free(track->descriptor.counter);
	}
	free(writer->rails);
	free(writer->tracks);
	free(writer->block.data);
	free(writer);
}

uint64_t writer_session_uuid(const struct writer *writer, size_t rail)
{
	return writer->rails[rail].session_uuid;
}

void writer_set_wait_deadline(struct writer *writer, int64_t deadline_ns)
{
	writer->wait_until_ns = deadline_ns;
}

const struct writer_counts *writer_counts(const struct writer *writer)
{
	return &writer->counts;
}

size_t writer_uncommitted_bytes(const struct writer *writer)
{
	return writer->block.size;
}
