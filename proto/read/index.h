// SPDX-License-Identifier: Apache-2.0
/* An index holds all of a trace except the samples, which are read again when needed. */
#pragma once

#include "base/bytes.h"
#include "proto/read/clocks.h"
#include "proto/read/reader.h"
#include "proto/read/relay_clocks.h"
#include "proto/read/trace_clocks.h"
#include "proto/read/trace_marks.h"
#include "proto/read/trace_rails.h"
#include "proto/read/trace_session.h"

#define INDEX_MAX_PARSE_ERRORS 100

struct trace_parse_error {
	enum parse_error parse_error;
	uint64_t offset, size;
};

struct trace_index {
	const char *path;
	int fd;
	/* The offset of the last indexed packet. Later reads stop there, even if the file grew. */
	uint64_t last_offset;
	struct trace_rails rails;
	struct trace_notes notes;
	struct trace_marks marks;
	struct trace_clocks foreign_clocks;
	struct clocks clocks;
	/* Offsets that move the times of other machines to the host's clock. */
	struct relay_clocks relays;
	struct trace_session session;
	/* The times of the first and the last sample. Both are 0 if there is none. */
	int64_t first_ns, last_ns;
	/* True if the file has each rail's samples in time order. */
	bool rails_in_order;

	/* Only the first parse errors are kept. */
	struct trace_parse_error parse_errors[INDEX_MAX_PARSE_ERRORS];
	size_t parse_error_count;
	/* The number of places where the writer or traced lost packets of samples. */
	uint64_t losses;
	uint64_t samples_without_time, samples_past_limit;
};

/* "-" is standard input. Logs why if it returns NULL. The path must outlive the index. */
struct trace_index *trace_index_open(const char *path);
/* The same for a descriptor from which `start` has been read. It takes the descriptor. */
struct trace_index *trace_index_open_partly_read(int fd, const struct bytes *start,
						 const char *name);
void trace_index_free(struct trace_index *index);

/* Reads the file again, as far as it was indexed. Logs any error. */
int trace_index_visit(struct trace_index *index, struct reader_visitor visitor, void *context);
/* The same, calling `take` for each packet. */
int trace_index_packets(struct trace_index *index,
			void (*take)(void *context, const struct packet *packet), void *context);

/* Returns a sample's time, or 0 if unknown. `packet_ns` is its packet's time on BOOTTIME. */
static inline int64_t sample_time_ns(const struct energy_data *energy, int64_t packet_ns)
{
	if (!energy->has_timestamp_ms)
		return packet_ns;
	return energy->timestamp_ms <= MAX_TRACE_TIME_NS / 1000000
		       ? (int64_t)energy->timestamp_ms * 1000000
		       : 0;
}

/* What moves the times of a batch's samples to the host's BOOTTIME. */
struct sample_clock {
	const struct clocks *clocks;
	const struct packet *packet;
	bool is_boottime;
	int64_t offset_ns;
};

static inline struct sample_clock sample_clock_of(const struct trace_index *index,
						  const struct packet *packet)
{
	return (struct sample_clock){ &index->clocks, packet,
				      clocks_id_of(&index->clocks, packet) == CLOCK_ID_BOOTTIME,
				      relay_clocks_offset_ns(&index->relays, packet->machine) };
}

/* Returns 0 if the time is unknown. */
static inline int64_t sample_clock_time_ns(const struct sample_clock *clock,
					   const struct packet_sample *sample)
{
	int64_t packet_ns =
		clock->is_boottime && sample->timestamp <= MAX_TRACE_TIME_NS
			? (int64_t)sample->timestamp
			: clocks_convert_time(clock->clocks, clock->packet, sample->timestamp);

	return time_shifted(sample_time_ns(&sample->energy, packet_ns), clock->offset_ns);
}
