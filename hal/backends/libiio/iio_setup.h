// SPDX-License-Identifier: Apache-2.0
/* Prepares an IIO device for buffered capture, and records each change in the undo log. */
#pragma once

#include "hal/backends/libiio/link.h"
#include "hal/buffer.h"

struct iio_setup {
	const struct controls *controls;
	const struct iio_device *device;
	struct undo_log *undo;
	struct buffer_run *run;
};

/*
 * Returns -EBUSY if another program uses the buffer, which libiio does not check. For a remote
 * device, also measures the round-trip time.
 */
int iio_setup_check_buffer_unused(const struct iio_setup *setup);
/* Measures the run's `round_trip_ns` again. */
void iio_setup_measure_round_trip(const struct iio_setup *setup);
/* Sets a trigger if the device needs one, and takes the period from it. `wanted` may be NULL. */
int iio_setup_trigger(const struct iio_setup *setup, const char *wanted);
/* Selects CLOCK_BOOTTIME for timestamps if possible, and stores the actual clock in the run. */
void iio_setup_timestamp_clock(const struct iio_setup *setup);
/* Adds the settings that libiio overwrites when it opens a buffer to the undo log. */
int iio_setup_save_buffer_settings(const struct iio_setup *setup);
