// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_delay.h"

#include <sys/param.h>

#include "base/alloc.h"

/* The meter's clock may be slower than ours by one part in this many. */
#define DRIFT_DIVISOR 2000
#define STEADY_BATCHES 8

/* Returns a verdict without scans while the batches with the least delay are too recent. */
static struct delay_verdict find_loss_in_held_batches(struct scan_delay *delay, int64_t now)
{
	const struct held_batch *first = NULL, *last = NULL;
	int64_t least_ns = NEVER;

	FOR_EACH(batch, delay->held, delay->held_count)
		least_ns = MIN(least_ns, batch->offset_ns);
	FOR_EACH(batch, delay->held, delay->held_count) {
		if (batch->offset_ns > least_ns + delay->tolerance_ns)
			continue;
		first = first ?: batch;
		last = batch;
	}

	const struct held_batch *end = delay->held + delay->held_count;

	if (!first || now - first->arrived_ns < STEADY_DELAY_NS || end - first < STEADY_BATCHES)
		return (struct delay_verdict){};

	struct delay_verdict verdict = { first->end, last->end, MAX(least_ns - delay->offset_ns, 0),
					 last->arrived_ns };

	delay->held_count = 0;
	for (const struct held_batch *batch = last + 1; batch < end; batch++)
		delay->held[delay->held_count++] =
			(struct held_batch){ batch->end - verdict.end, batch->arrived_ns,
					     batch->offset_ns - verdict.lost_ns };
	return verdict;
}

struct delay_verdict scan_delay_check_batch(struct scan_delay *delay, size_t count, int64_t stamp,
					    int64_t arrived_ns, bool is_full)
{
	int64_t offset_ns = arrived_ns - stamp;
	int64_t drifted_ns = delay->offset_ns + (arrived_ns - delay->offset_at_ns) / DRIFT_DIVISOR;

	delay->offset_ns = delay->offset_at_ns ? MIN(drifted_ns, offset_ns) : offset_ns;
	delay->offset_at_ns = arrived_ns;
	if (offset_ns <= delay->offset_ns + delay->tolerance_ns) {
		delay->held_count = 0;
		return (struct delay_verdict){ 0, count, .arrived_ns = arrived_ns };
	}
	if (is_full || delay->held_count == MAX_HELD_BATCHES) {
		delay->held_count = 0;
		return (struct delay_verdict){ count, count };
	}
	delay->held[delay->held_count++] = (struct held_batch){ count, arrived_ns, offset_ns };
	return find_loss_in_held_batches(delay, arrived_ns);
}
