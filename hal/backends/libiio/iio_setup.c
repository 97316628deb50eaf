// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/libiio/iio_setup.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/sysfs/sysfs.h"

#define TIMED_ROUND_TRIPS 5
#define RETIMED_ROUND_TRIPS 3

/* Times a read of the trigger's name, which touches no hardware. An error reply works too. */
static int measure_one_round_trip(const struct iio_setup *setup)
{
	char text[SETTING_TEXT_MAX];
	int64_t start_ns = now_ns();

	if (controls_read(setup->controls, CURRENT_TRIGGER, text, sizeof(text)) == -METER_GONE)
		return -METER_GONE;
	setup->run->round_trip_ns = now_ns() - start_ns;
	return 0;
}

static int measure_round_trips(const struct iio_setup *setup)
{
	struct buffer_run *run = setup->run;

	run->least_round_trip_ns = NEVER;
	for (int i = 0; i < TIMED_ROUND_TRIPS; i++) {
		if (measure_one_round_trip(setup))
			return -METER_GONE;
		run->least_round_trip_ns = MIN(run->least_round_trip_ns, run->round_trip_ns);
		run->greatest_round_trip_ns = MAX(run->greatest_round_trip_ns, run->round_trip_ns);
	}
	run->round_trip_ns = run->least_round_trip_ns;
	return 0;
}

void iio_setup_measure_round_trip(const struct iio_setup *setup)
{
	/* One slow round trip may be caused by the scheduler, so try again. */
	for (int tries = RETIMED_ROUND_TRIPS; tries; tries--)
		if (measure_one_round_trip(setup) || !buffer_run_needs_larger_batches(setup->run))
			return;
}

int iio_setup_check_buffer_unused(const struct iio_setup *setup)
{
	char text[SETTING_TEXT_MAX];
	int error = controls_read(setup->controls, BUFFER_ENABLE, text, sizeof(text));

	if (!error && !text_equal(text, "0"))
		return -EBUSY;
	return error || setup->controls->folder ? error : measure_round_trips(setup);
}

static const struct iio_device *find_trigger(const struct iio_setup *setup, const char *name)
{
	const struct iio_device *trigger =
		iio_context_find_device(iio_device_get_context(setup->device), name);

	return trigger && iio_device_is_trigger(trigger) ? trigger : NULL;
}

/* A driver's own trigger, which fires at each conversion, is named CHIP-devN. */
static const struct iio_device *find_drivers_own_trigger(const struct iio_setup *setup)
{
	char name[SETTING_TEXT_MAX];

	(void)snprintf(name, sizeof(name), "%s-dev%s", iio_device_get_name(setup->device) ?: "",
		       text_after_prefix(iio_device_get_id(setup->device), "iio:device") ?: "");
	return find_trigger(setup, name);
}

static double read_trigger_rate_hz(const struct iio_device *trigger)
{
	const struct api_attribute rate = { trigger, .name = "sampling_frequency" };
	char text[SETTING_TEXT_MAX] = "";

	return api_read_attribute(&rate, text, sizeof(text) - 1) > 0 ? strtod(text, NULL) : 0;
}

int iio_setup_trigger(const struct iio_setup *setup, const char *wanted)
{
	char current[SETTING_TEXT_MAX];
	int error = controls_read(setup->controls, CURRENT_TRIGGER, current, sizeof(current));

	/* A driver that needs no trigger has no such file. */
	if (error == -ENOENT)
		return wanted ? -BUFFER_UNKNOWN_TRIGGER : 0;
	if (error)
		return error;

	const struct iio_device *trigger = wanted || *current
						   ? find_trigger(setup, wanted ?: current)
						   : find_drivers_own_trigger(setup);

	if (!trigger)
		return wanted ? -BUFFER_UNKNOWN_TRIGGER : -BUFFER_NEEDS_TRIGGER;

	double hz = read_trigger_rate_hz(trigger);

	if (hz >= 1e-3)
		setup->run->period_ns = llround(1e9 / hz);
	return undo_log_change_setting(setup->undo, CURRENT_TRIGGER, iio_device_get_name(trigger));
}

void iio_setup_timestamp_clock(const struct iio_setup *setup)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{ "boottime", CLOCK_BOOTTIME },
		{ "monotonic", CLOCK_MONOTONIC },
		{ "monotonic_coarse", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "tai", CLOCK_TAI },
	};
	char name[SETTING_TEXT_MAX];

	/* No clock of a remote machine matches ours, so leave its setting alone. */
	setup->run->stamps = setup->controls->folder ? STAMPS_LOCAL : STAMPS_REMOTE;
	if (setup->run->stamps == STAMPS_REMOTE)
		return;
	undo_log_change_setting(setup->undo, STAMP_CLOCK, "boottime");
	controls_read(setup->controls, STAMP_CLOCK, name, sizeof(name));
	setup->run->local_clock = CLOCK_REALTIME;
	FOR_EACH(clock, clocks, COUNT_OF(clocks))
		if (text_equal(clock->name, name))
			setup->run->local_clock = clock->id;
}

int iio_setup_save_buffer_settings(const struct iio_setup *setup)
{
	/*
	 * These are restored last to first, so the buffer is disabled before its sizes change, and
	 * the watermark stays within the length.
	 */
	static const char *const names[] = { "buffer/watermark", "buffer/length", BUFFER_ENABLE };
	char name[SETTING_TEXT_MAX];
	int error = 0;

	/* iiod sets these again for each client, so a remote buffer needs no restoring. */
	if (!setup->controls->folder)
		return 0;
	for (unsigned i = 0; i < iio_device_get_channels_count(setup->device) && !error; i++) {
		const struct iio_channel *channel = iio_device_get_channel(setup->device, i);

		(void)snprintf(name, sizeof(name), SCAN_ELEMENT_FORMAT,
			       iio_channel_get_id(channel));
		if (iio_channel_is_scan_element(channel) && !iio_channel_is_output(channel))
			error = undo_log_record_setting(setup->undo, name, NULL);
	}
	FOR_EACH(each, names, COUNT_OF(names))
		if (!error || error == -ENOENT)
			error = undo_log_record_setting(setup->undo, *each, NULL);
	return error;
}
