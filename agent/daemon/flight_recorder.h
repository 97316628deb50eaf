// SPDX-License-Identifier: Apache-2.0
/* A stream that always runs, and keeps its most recent data in a fixed-size memory ring. */
#pragma once

#include "agent/daemon/flight_file.h"
#include "agent/record/recorder.h"
#include "proto/write/block_ring.h"

#define FLIGHT_RECORDER_IS_OFF                                                                     \
	"the flight recorder is off; set size under [flight_recorder], or pass --flight-recorder " \
	"SIZE"

/* To initialize, set the first two fields and zero the rest. The recorder is then off. */
struct flight_recorder {
	struct loop *loop;
	struct recorder *recorder;

	struct sink sink;
	struct block_ring ring;
	/* NULL while the flight recorder is off. */
	struct stream *stream;
	struct flight_file *file;
};

/* Starts, reconfigures or stops recording. Existing data is kept if it fits the new size. */
void flight_recorder_configure(struct flight_recorder *flight, const struct flight_config *config);
/* Ends the stream. Run the loop until its tasks are done, then call flight_recorder_done(). */
void flight_recorder_stop(struct flight_recorder *flight);
void flight_recorder_done(struct flight_recorder *flight);

/* Flushes the stream, and returns the ring's contents as a trace. */
struct bytes flight_recorder_snapshot(struct flight_recorder *flight);
size_t flight_recorder_used_bytes(const struct flight_recorder *flight);
