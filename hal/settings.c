// SPDX-License-Identifier: Apache-2.0
#include "hal/settings.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#include "hal/meter.h"
#include "hal/sysfs/device.h"
#include "hal/undo_file.h"

/* The hwmon driver keeps both of an ina226's conversions at 1.1 ms, and shows their averaging so.
 */
#define INA226_STEP_MS 2.2

static double positive(double number)
{
	return number > 0 ? number : 0;
}

static double averaging_now(const struct meter *meter)
{
	const struct meter_settings *settings = &meter->settings;

	return positive(round(controls_number(meter->controls, settings->averaging) /
			      settings->averaging_step));
}

static double conversion_now_s(const struct meter *meter, size_t which)
{
	return positive(controls_number(meter->controls, meter->settings.conversions[which]));
}

static double mean_conversion_s(const struct meter *meter)
{
	double first_s = conversion_now_s(meter, 0);

	return (first_s + (conversion_now_s(meter, 1) ?: first_s)) / 2;
}

void settings_find_iio(struct meter *meter, struct device *device, bool make_period)
{
	struct meter_settings *settings = &meter->settings;
	size_t count = 0;

	settings->averaging =
		meter_keep(meter, device_find(device, "in_oversampling_ratio")
					  ?: device_find(device, "oversampling_ratio"));
	settings->averaging_step = 1;
	FOR_EACH(name, device->names, device->name_count)
		if (count < COUNT_OF(settings->conversions) &&
		    fnmatch("?(in_|in_voltage*_)integration_time", *name, FNM_EXTMATCH) == 0)
			settings->conversions[count++] = meter_keep(meter, *name);
	/* rtq6056 gives one for each channel. */
	settings->frequency =
		meter_keep(meter, device_find(device, "in_power2_sampling_frequency")
					  ?: device_find(device, "in_sampling_frequency")
						     ?: device_find(device, "sampling_frequency"));
	settings->make_period = make_period && count == 2;
	settings->averaging_found = averaging_now(meter);
	settings->conversion_found_s = mean_conversion_s(meter);
}

/* An ina3221's update_interval does not read as it was written, so it could not be put back. */
void settings_find_hwmon(struct meter *meter, struct device *device)
{
	struct meter_settings *settings = &meter->settings;

	settings->averaging_step = 1;
	if (device_find(device, "samples")) {
		settings->averaging = "samples";
	} else if (device_find(device, "update_interval") &&
		   fnmatch("ina2@(26|3[01]|60)", device->chip, FNM_EXTMATCH) == 0) {
		settings->averaging = "update_interval";
		settings->averaging_step = INA226_STEP_MS;
	}
	settings->averaging_found = averaging_now(meter);
}

/* 1 if either is unknown. */
static double ratio(double value, double reference)
{
	return value > 0 && reference > 0 ? value / reference : 1;
}

static int64_t scale_update_ns(const struct meter *meter, double averaging, double conversion_s)
{
	return llround((double)meter->update_ns *
		       ratio(averaging, meter->settings.averaging_found) *
		       ratio(conversion_s, meter->settings.conversion_found_s));
}

int64_t settings_update_ns(const struct meter *meter)
{
	return scale_update_ns(meter, averaging_now(meter), mean_conversion_s(meter));
}

static double original(const struct meter *meter, const char *name)
{
	return name ? positive(undo_file_original(meter, name)) : 0;
}

void settings_assume_restored(struct meter *meter)
{
	struct meter_settings *settings = &meter->settings;
	double count =
		positive(round(original(meter, settings->averaging) / settings->averaging_step));
	double first_s = original(meter, settings->conversions[0]);
	double second_s = original(meter, settings->conversions[1]), seconds = 0;

	if (first_s || second_s) {
		first_s = first_s ?: conversion_now_s(meter, 0);
		seconds = (first_s + (second_s ?: conversion_now_s(meter, 1) ?: first_s)) / 2;
	}
	meter->update_ns = scale_update_ns(meter, count, seconds);
	settings->averaging_found = count ?: settings->averaging_found;
	settings->conversion_found_s = seconds ?: settings->conversion_found_s;
}

int settings_set_averaging(const struct meter *meter, struct undo_log *undo, double *count)
{
	char text[SETTING_TEXT_MAX];

	(void)snprintf(text, sizeof(text), "%.0f", *count * meter->settings.averaging_step);

	int error = undo_log_set(undo, meter->settings.averaging, text);

	*count = averaging_now(meter);
	return error;
}

int settings_set_conversion(const struct meter *meter, struct undo_log *undo, double *seconds)
{
	char text[SETTING_TEXT_MAX];
	int error = 0;

	(void)snprintf(text, sizeof(text), "%.6f", *seconds);
	FOR_EACH(name, meter->settings.conversions, COUNT_OF(meter->settings.conversions))
		if (*name && !error)
			error = undo_log_set(undo, *name, text);
	*seconds = mean_conversion_s(meter);
	return error;
}

int64_t settings_period_ns(const struct meter *meter)
{
	double seconds = meter->settings.make_period
				 ? 2 * mean_conversion_s(meter) * (averaging_now(meter) ?: 1)
				 : 1 / controls_number(meter->controls, meter->settings.frequency);

	return seconds > 0 && seconds < 1000 ? llround(seconds * 1e9) : 0;
}
