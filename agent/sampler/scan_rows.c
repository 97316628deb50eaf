// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_rows.h"

#include <string.h>

#include "agent/energy/gap.h"

static void forget_stamps(struct scan_rows *rows)
{
	FOR_EACH(stamp, rows->last_stamps, rows->channels)
		*stamp = -1;
}

void scan_rows_init(struct scan_rows *rows, size_t channels, bool by_arrival)
{
	*rows = (struct scan_rows){ channels, xcalloc(channels, sizeof(int64_t)), by_arrival };
	forget_stamps(rows);
}

void scan_rows_done(struct scan_rows *rows)
{
	free(rows->last_stamps);
}

/* Returns the latest stamp that any of the row's channels has had, or -1. */
static int64_t last_stamp_of_rows_channels(const struct scan_rows *rows, const struct scans *scans,
					   size_t row)
{
	int64_t stamp = -1;

	for (size_t channel = 0; channel < rows->channels; channel++)
		if (scans->values[row * rows->channels + channel] != SCAN_NO_VALUE)
			stamp = MAX(stamp, rows->last_stamps[channel]);
	return stamp;
}

static void remember_stamp(struct scan_rows *rows, const struct scans *scans, size_t row)
{
	for (size_t channel = 0; channel < rows->channels; channel++)
		if (scans->values[row * rows->channels + channel] != SCAN_NO_VALUE)
			rows->last_stamps[channel] = scans->stamps[row];
}

/* Returns false if a channel has two values with one stamp. */
static bool stamps_are_distinct(struct scan_rows *rows, const struct scans *scans, uint8_t *gaps,
				size_t count)
{
	for (size_t row = 0; row < count; row++) {
		int64_t previous = last_stamp_of_rows_channels(rows, scans, row);

		if (scans->stamps[row] == previous)
			return false;
		if (scans->stamps[row] < previous) {
			gaps[row] = GAP_CLOCK_STEP;
			forget_stamps(rows);
		}
		remember_stamp(rows, scans, row);
	}
	return true;
}

/* Stamps the rows 0, 1, 2 and so on, where rows for different channels share a number. */
static int64_t number_rounds(struct scan_rows *rows, const struct scans *scans, size_t count)
{
	int64_t round = 0;

	forget_stamps(rows);
	for (size_t row = 0; row < count; row++) {
		round += last_stamp_of_rows_channels(rows, scans, row) == round;
		scans->stamps[row] = round;
		remember_stamp(rows, scans, row);
	}
	return round + 1;
}

int64_t scan_rows_assign_stamps(struct scan_rows *rows, const struct scans *scans, uint8_t *gaps,
				size_t count, int64_t arrived_ns)
{
	int64_t span_ns = rows->arrived_ns ? arrived_ns - rows->arrived_ns : 0;
	int64_t usual_step_ns = rows->pace.long_ns / (rows->rounds ?: 1);
	bool has_paused = span_ns && pace_add_interval(&rows->pace, span_ns);

	rows->arrived_ns = arrived_ns;
	memset(gaps, GAP_NONE, count);
	rows->by_arrival = rows->by_arrival || !stamps_are_distinct(rows, scans, gaps, count);
	if (!rows->by_arrival)
		return 0;
	rows->rounds = number_rounds(rows, scans, count);

	int64_t step_ns = span_ns / rows->rounds;

	/* After a pause the rows keep their usual spacing, so a gap shows unless they fill it. */
	if (has_paused)
		step_ns = MIN(step_ns, usual_step_ns);
	FOR_EACH(stamp, scans->stamps, count)
		*stamp = arrived_ns - (rows->rounds - 1 - *stamp) * step_ns;
	return (rows->rounds - 1) * step_ns;
}
