// SPDX-License-Identifier: Apache-2.0
#include "hal/settings.h"

#include <math.h>
#include <stdio.h>

static double positive_or_zero(double number)
{
	return number > 0 ? number : 0;
}

static double read_averaging_count(const struct meter *meter)
{
	const struct meter_settings *settings = &meter->settings;

	return positive_or_zero(round(controls_read_number(meter->controls, settings->averaging) /
				      settings->averaging_step));
}

static double read_conversion_s(const struct meter *meter, size_t which)
{
	return positive_or_zero(
		controls_read_number(meter->controls, meter->settings.conversions[which]));
}

static double mean_conversion_s(const struct meter *meter)
{
	double first_s = read_conversion_s(meter, 0);

	return (first_s + (read_conversion_s(meter, 1) ?: first_s)) / 2;
}

/* A number that is not positive is unknown, and the result is then 1. */
static double ratio_or_one(double value, double reference)
{
	return value > 0 && reference > 0 ? value / reference : 1;
}

static int64_t update_ns_for_settings(const struct meter *meter, double averaging,
				      double conversion_s)
{
	return llround((double)meter->update_ns *
		       ratio_or_one(averaging, meter->settings.original_averaging) *
		       ratio_or_one(conversion_s, meter->settings.original_conversion_s));
}

int64_t settings_update_ns(const struct meter *meter)
{
	return update_ns_for_settings(meter, read_averaging_count(meter), mean_conversion_s(meter));
}

static double value_before_killed_run(const struct meter *meter, const char *name)
{
	return name ? positive_or_zero(undo_file_original_value(meter, name)) : 0;
}

void settings_load(struct meter *meter)
{
	struct meter_settings *settings = &meter->settings;
	double count = positive_or_zero(round(value_before_killed_run(meter, settings->averaging) /
					      settings->averaging_step));
	double first_s = value_before_killed_run(meter, settings->conversions[0]);
	double second_s = value_before_killed_run(meter, settings->conversions[1]), seconds = 0;

	if (first_s || second_s) {
		first_s = first_s ?: read_conversion_s(meter, 0);
		seconds = (first_s + (second_s ?: read_conversion_s(meter, 1) ?: first_s)) / 2;
	}
	settings->original_averaging = read_averaging_count(meter);
	settings->original_conversion_s = mean_conversion_s(meter);
	meter->update_ns = update_ns_for_settings(meter, count, seconds);
	settings->original_averaging = count ?: settings->original_averaging;
	settings->original_conversion_s = seconds ?: settings->original_conversion_s;
}

int settings_set_averaging(const struct meter *meter, struct undo_log *undo, double *count)
{
	char text[SETTING_TEXT_MAX];

	(void)snprintf(text, sizeof(text), "%.0f", *count * meter->settings.averaging_step);

	int error = undo_log_change_setting(undo, meter->settings.averaging, text);

	*count = read_averaging_count(meter);
	return error;
}

int settings_set_conversion(const struct meter *meter, struct undo_log *undo, double *seconds)
{
	char text[SETTING_TEXT_MAX];
	int error = 0;

	(void)snprintf(text, sizeof(text), "%.6f", *seconds);
	FOR_EACH(name, meter->settings.conversions, COUNT_OF(meter->settings.conversions))
		if (*name && !error)
			error = undo_log_change_setting(undo, *name, text);
	*seconds = mean_conversion_s(meter);
	return error;
}

int64_t settings_period_ns(const struct meter *meter)
{
	double seconds =
		meter->settings.period_from_conversions
			? 2 * mean_conversion_s(meter) * (read_averaging_count(meter) ?: 1)
			: 1 / controls_read_number(meter->controls, meter->settings.frequency);

	return seconds > 0 && seconds < 1000 ? llround(seconds * 1e9) : 0;
}
