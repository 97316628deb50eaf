// SPDX-License-Identifier: Apache-2.0
/* Writes an instrument's readings as a stream. All times are on the trace's clock, and above 0. */
#pragma once

#include "agent/energy/stream_rail.h"

enum {
	IMPORT_BATCH_SIZE = 128
};

struct import_rail {
	struct import_stream *stream;
	struct rail_spec spec;
	bool simulated;
	struct energy energy;
	struct stream_rail *stream_rail;
};

struct import_reading {
	struct import_rail *rail;
	int64_t time_ns;
	double watts;
};

/* The caller sets the fields up to `separate`, and then calls import_stream_start(). */
struct import_stream {
	struct sink *sink;
	/* The name of the imported file. */
	const char *device;
	int64_t start_ns;
	/* The usual time between two rows, and the time between kept rows (0 keeps all). */
	int64_t step_ns, period_ns;
	/* The possible error of a time. Only import_stream_finish() reads it. */
	int64_t uncertainty_ns;
	bool separate;

	struct writer *writer;
	struct import_rail **rails;
	size_t rail_count;
	/* The readings of power that are not written yet. */
	struct import_reading batch[IMPORT_BATCH_SIZE];
	size_t batch_count;
};

void import_stream_start(struct import_stream *stream);
void import_stream_done(struct import_stream *stream);

struct import_rail *import_stream_add(struct import_stream *stream, const char *name,
				      const char *subsystem, enum method method);
void import_stream_mark(struct import_stream *stream, const char *name, int64_t time_ns);
int import_stream_finish(struct import_stream *stream, int64_t end_ns);

/* For each rail, the times must increase from call to call. */
void import_rail_add_watts(struct import_rail *rail, int64_t time_ns, double watts);
/* For a rail whose cumulative energy is known. The total must not decrease. */
void import_rail_add_total(struct import_rail *rail, int64_t time_ns, struct energy_sum total);
/* Records the time until the rail's next reading as a gap. */
void import_rail_mark_gap(struct import_rail *rail, enum gap_cause cause);

/*
 * Converts microjoules. It rounds to a whole number if the difference is only floating-point error.
 */
struct energy_sum import_energy_from_uj(double uj);
