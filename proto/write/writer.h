// SPDX-License-Identifier: Apache-2.0
/*
 * Turns one stream's samples and events into blocks. The writer picks random session uuids, and
 * repeats in each block the descriptors that the block needs.
 */
#pragma once

#include "proto/energy_sum.h"
#include "proto/trace.pb-c.h"
#include "proto/write/event.h"
#include "proto/write/sink.h"

enum {
	WRITER_RAILS_PER_UUID = 256,
	WRITER_ROOT_TRACK = 0,
	/* The most bytes that the writer adds to a packet, with its framing. */
	WRITER_PACKET_BOUND = 60,
};

struct writer;

struct writer_counts {
	/* The size of all blocks so far, including dropped ones. */
	uint64_t bytes;
	uint64_t dropped_blocks, dropped_samples, dropped_marks;
};

/* The sink must outlive the writer. */
struct writer *writer_new(struct sink *sink, const char *root_track_name);
/* For rewriting a recorded stream: call this first, to replace the random ids. */
void writer_set_identity(struct writer *writer, uint64_t session_uuid, uint32_t sequence_id,
			 uint32_t machine_id);
/* Frees the writer, and discards any data that it has not passed to the sink. */
void writer_free(struct writer *writer);

/* Each returns a handle for the new rail or track. Nothing is written until that is used. */
size_t writer_add_rail(struct writer *writer, const char *name, const char *subsystem,
		       uint32_t rate_hz);
size_t writer_add_track(struct writer *writer, const char *name);
/* Adds a track of numeric values. The unit must outlive the writer. */
size_t writer_add_counter(struct writer *writer, const char *name, const char *unit);
uint64_t writer_session_uuid(const struct writer *writer, size_t rail);

/* Writes a rail's cumulative energy. Successive samples with the same time share a packet. */
void writer_write_sample(struct writer *writer, size_t handle, int64_t time_ns,
			 struct energy_sum sum);
void writer_write_event(struct writer *writer, const struct event *event);
void writer_write_counter(struct writer *writer, size_t track, int64_t time_ns, double value);
/*
 * Writes the begin or end of a user's region, or an instant. Each region id has its own track, so
 * that regions can overlap.
 */
void writer_write_mark(struct writer *writer, const struct event *event, uint64_t id);
/* Returns a packet with that time on CLOCK_BOOTTIME. The caller sets its payload. */
Pf__TracePacket packet_with_timestamp(int64_t time_ns, Pf__TracePacket__DataCase data);
/* Writes any other packet, which must fit a block. */
void writer_write_packet(struct writer *writer, Pf__TracePacket *packet);
/* Writes the current times of the system's clocks. Only for files: traced writes its own. */
void writer_write_clock_snapshot(struct writer *writer);
/* For an imported file: writes a clock snapshot that states the date of one of its times. */
void write_wall_time(struct sink *file, int64_t time_ns, int64_t wall_ns);

bool writer_has_room(struct writer *writer, size_t size, size_t packets);
/* Starts the next block now, unless the open block has that much room. */
void writer_reserve(struct writer *writer, size_t size, size_t packets);
/* Passes the block being filled to the sink. If the sink has no room, the writer keeps it. */
int writer_commit(struct writer *writer);
/* Until that time, waits for room in the sink before dropping a block. */
void writer_set_wait_deadline(struct writer *writer, int64_t deadline_ns);
size_t writer_uncommitted_bytes(const struct writer *writer);
const struct writer_counts *writer_counts(const struct writer *writer);
