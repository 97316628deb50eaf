// SPDX-License-Identifier: Apache-2.0
/* What the streams and the configuration together want of a rail. */
#pragma once

#include "agent/energy/rail_spec.h"

struct rail_request {
	/* 0 if none wants it. */
	int64_t period_ns;
	/* One of them starts or ends, and wants a point now. */
	bool point_now;
	struct calibration calibration;
	/* Use the meter's buffer; vary the deadlines; read volts and amps too. */
	bool buffered, jitter, volts_amps;
	struct tuning tuning;
	/* How often the meter has a new value when so tuned, or 0 if unknown. */
	int64_t update_ns;
};
