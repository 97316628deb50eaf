// SPDX-License-Identifier: Apache-2.0
/* Interprets the plain data that proto/read takes from a trace's `rail` and `sync` events. */
#pragma once

#include "agent/energy/total.h"
#include "proto/read/trace_clocks.h"
#include "proto/read/trace_notes.h"

/* The offset and drift that fit a clock's sync points. An unknown drift is NAN. */
struct clock_fit {
	/* What to add to the clock's time to get the trace's time, at its last sync point. */
	bool has_offset;
	int64_t offset_ns, offset_uncertainty_ns;
	double drift, drift_uncertainty;
};

struct clock_fit clock_note_fit(const struct clock_note *clock);
struct total_facts rail_note_facts(const struct rail_note *note);
