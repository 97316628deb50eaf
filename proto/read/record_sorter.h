// SPDX-License-Identifier: Apache-2.0
/* A stable sort of any number of records of any size, in a fixed amount of memory. */
#pragma once

#include "proto/read/sorted_runs.h"

/* Set `runs.compare`, and zero the rest. */
struct record_sorter {
	struct sorted_runs runs;
	/* The records that are not yet in a run, and where each one starts. */
	struct bytes records;
	uint32_t *offsets;
	size_t count, capacity;
};

void record_sorter_add(struct record_sorter *sorter, const void *record, size_t size);
/* Passes on all records, for which record_size() works, and empties the sorter. Logs any error. */
int record_sorter_finish(struct record_sorter *sorter, record_consumer *consume, void *context);
/* Discards the records. */
void record_sorter_done(struct record_sorter *sorter);
