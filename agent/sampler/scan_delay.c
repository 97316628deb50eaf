// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_delay.h"

#include <sys/param.h>

/* The meter's clock may be slower than ours by one part in this many. */
#define DRIFT_DIVISOR 2000
#define STEADY_BATCHES 8

struct delay_verdict scan_delay_add(struct scan_delay *delay, size_t count, int64_t stamp,
				    int64_t arrived_ns, bool is_full)
{
	int64_t offset_ns = delay->offset_ns + (arrived_ns - delay->offset_at_ns) / DRIFT_DIVISOR;
	int64_t late_ns = delay->offset_at_ns ? arrived_ns - stamp - offset_ns : 0;

	delay->offset_ns = delay->offset_at_ns ? offset_ns + MIN(late_ns, 0) : arrived_ns - stamp;
	delay->offset_at_ns = arrived_ns;
	if (late_ns <= delay->tolerance_ns) {
		delay->batches = 0;
		return (struct delay_verdict){ 0, count, .arrived_ns = arrived_ns };
	}
	/* The delay is still shrinking, so these scans had been queued. */
	if (!delay->batches || late_ns < delay->least_ns - delay->tolerance_ns) {
		delay->least_ns = late_ns;
		delay->steady_since_ns = arrived_ns;
		delay->batches = 0;
		delay->first = count;
	}
	delay->batches++;
	delay->least_ns = MIN(delay->least_ns, late_ns);
	if (late_ns <= delay->least_ns + delay->tolerance_ns) {
		delay->end = count;
		delay->end_ns = arrived_ns;
	}
	if (delay->batches >= STEADY_BATCHES &&
	    arrived_ns - delay->steady_since_ns >= STEADY_DELAY_NS) {
		delay->batches = 0;
		return (struct delay_verdict){ delay->first, delay->end, delay->least_ns,
					       delay->end_ns };
	}
	if (!is_full)
		return (struct delay_verdict){};
	delay->batches = 0;
	return (struct delay_verdict){ count, count };
}
