// SPDX-License-Identifier: Apache-2.0
/* Puts any number of samples in time order, in a fixed amount of memory and a temporary file. */
#pragma once

#include <stdint.h>

#include "proto/energy_sum.h"

struct sample {
	int64_t time_ns;
	uint64_t energy_uj;
	uint32_t energy_fj, rail;
	/* The sorter passes these on unchanged. */
	union {
		/* The byte offset of the sample's packet in the trace. */
		uint64_t offset;
		/* For a row of `export`. */
		struct {
			float watts;
			bool after_gap;
		};
	};
};

static inline struct energy_sum sample_energy(const struct sample *sample)
{
	return (struct energy_sum){ sample->energy_uj, sample->energy_fj };
}

typedef void sample_consumer(void *context, const struct sample *sample);

/* Returns a time such that no earlier sample will be added from now on. */
typedef int64_t sorter_min_time(void *context);

/*
 * The consumer gets the samples sorted by time, then rail, then energy. With a `min_future_time`,
 * which may be NULL, it gets them early, so that nearly sorted samples need no temporary file.
 */
struct sorter *sorter_new(sample_consumer *consume, sorter_min_time *min_future_time,
			  void *context);
/* Adds a sample to the sorter in `context`. It can be used as a sample_consumer. */
void sorter_add(void *context, const struct sample *sample);
/* Passes the remaining samples to the consumer, and frees the sorter. Logs any error. */
int sorter_finish(struct sorter *sorter);
