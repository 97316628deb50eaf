// SPDX-License-Identifier: Apache-2.0
/* What an IIO device needs around a capture, done so that it can be undone. */
#pragma once

#include "hal/backends/libiio/link.h"
#include "hal/buffer.h"

struct iio_setup {
	const struct controls *controls;
	const struct iio_device *device;
	struct undo_log *undo;
	struct buffer_run *run;
};

/* Returns -EBUSY if another program captures, which libiio would simply cut off. Times the link. */
int iio_setup_claim(const struct iio_setup *setup);
/* Sets the run's `round_trip_ns` anew. */
void iio_setup_retime(const struct iio_setup *setup);
/* Gives a device that needs one a trigger, and takes the period from that. `wanted` may be NULL. */
int iio_setup_trigger(const struct iio_setup *setup, const char *wanted);
/* Has the stamps taken on our own clock if it can, and says which clock they are on. */
void iio_setup_clock(const struct iio_setup *setup);
/* Logs the settings that libiio overwrites when it opens a buffer. */
int iio_setup_log_buffer(const struct iio_setup *setup);
