// SPDX-License-Identifier: Apache-2.0
/* Derives clock fits and rail properties from the parsed `sync` and `rail` events of a trace. */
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

struct clock_fit clock_fit_from_note(const struct clock_note *clock);
struct total_facts total_facts_from_rail_note(const struct rail_note *note);
