// SPDX-License-Identifier: Apache-2.0
/* The second half of an external merge sort: sorted runs in a temporary file, and their merging. */
#pragma once

#include "proto/read/spool.h"

typedef int record_order(const void *a, const void *b);
/* The record is valid only during the call. */
typedef void record_consumer(void *context, const void *record);

/* Set the first two members, and zero the rest. */
struct sorted_runs {
	record_order *compare;
	/* The size of every record, or 0 if they are written with spool_write_record(). */
	size_t fixed_size;
	/* Write a run's records here, and then call sorted_runs_end_run(). */
	struct spool spool;
	uint64_t *ends;
	size_t count;
};

void sorted_runs_end_run(struct sorted_runs *runs);
/* Passes on all records, equal ones in the order of writing, and frees the runs. Logs any error. */
int sorted_runs_merge(struct sorted_runs *runs, record_consumer *consume, void *context);
void sorted_runs_done(struct sorted_runs *runs);
