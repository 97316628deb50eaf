// SPDX-License-Identifier: Apache-2.0
/* ODPM, the on-device power monitor of Pixel phones. One file holds all its counters. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/odpm_text.h"

/* The driver caches its text for this many ADC periods. The older driver does for a fixed time. */
#define THROTTLE_PERIODS 20
#define FIXED_THROTTLE_NS (50 * NS_PER_MS)
/* Added to the driver's cache time. Without it, every other read would return the cached text. */
#define THROTTLE_MARGIN_NS (3 * NS_PER_MS)

struct odpm {
	struct meter meter;
	struct attribute energy_value;
	/* Open only for a PAC1934, which rescales its totals when the sampling rate changes. */
	struct attribute sampling_rate;
	double rate_hz;
	/* The hardware's number for each channel, or -1 in the older format. */
	int numbers[ODPM_MAX_LINES];
	char text[ATTRIBUTE_MAX];
	struct odpm_text parsed;
	/* The last timestamp in the text, and the same moment on this machine's clock. */
	int64_t time_ms, time_ns;
};

static int odpm_read_all_counters(struct meter *meter, int64_t now)
{
	struct odpm *odpm = (struct odpm *)meter;
	int error = attribute_read(&odpm->energy_value, odpm->text, sizeof(odpm->text));

	if (!error && attribute_is_open(&odpm->sampling_rate))
		error = attribute_read_number(&odpm->sampling_rate, &odpm->rate_hz);
	if (!error)
		error = odpm_parse(odpm->text, &odpm->parsed);
	if (error || odpm->parsed.time_ms == odpm->time_ms)
		return error;
	odpm->time_ms = odpm->parsed.time_ms;
	/* A remote timestamp is on another machine's clock, so use the time of this read. */
	odpm->time_ns = meter->remote ? now : odpm->time_ms * NS_PER_MS;
	return 0;
}

static int odpm_get_channel_reading(struct meter *meter, size_t channel, int64_t now,
				    struct reading *reading)
{
	const struct odpm *odpm = (struct odpm *)meter;

	FOR_EACH(line, odpm->parsed.lines, odpm->parsed.line_count) {
		bool same_name = text_equal(line->rail, meter->channels[channel].label);

		if (line->channel < 0 ? !same_name : line->channel != odpm->numbers[channel])
			continue;
		if (!same_name)
			return -METER_REWIRED;
		if (line->energy_uj < 0)
			return -METER_GARBAGE;
		*reading = (struct reading){
			.value = line->energy_uj,
			.trusted = true,
			.time_ns = odpm->time_ns,
			.epoch = line->channel < 0 ? (int64_t)odpm->rate_hz : line->start_ms,
		};
		return 0;
	}
	return -METER_GARBAGE;
}

static void odpm_done(struct meter *meter)
{
	struct odpm *odpm = (struct odpm *)meter;

	attribute_close(&odpm->energy_value);
	attribute_close(&odpm->sampling_rate);
}

static bool has_channel(const struct meter *meter, const char *id)
{
	FOR_EACH(channel, meter->channels, meter->channel_count)
		if (text_equal(channel->id, id))
			return true;
	return false;
}

/* Parses a line of enabled_rails: "CH3[S2M_VDD_CPUCL2]:CPU(BIG)", or just "rail:subsystem". */
static void add_rail_from_line(struct odpm *odpm, struct inventory *inventory,
			       struct device *device, char *line)
{
	char *colon = strrchr(line, ':'), *bracket = strchr(line, '[');
	const char *rail = line, *subsystem = colon ? text_trim(colon + 1) : "";
	long number = -1;

	if (colon)
		*colon = '\0';
	if (text_after_prefix(line, "CH") && bracket && strrchr(bracket, ']')) {
		number = strtol(line + strlen("CH"), NULL, 10);
		*strrchr(bracket, ']') = '\0';
		rail = bracket + 1;
	}
	if (!*rail || number >= ODPM_MAX_LINES || odpm->meter.channel_count == ODPM_MAX_LINES)
		return;

	/* The id is the rail's name, since a rail may move to another hardware channel. */
	struct channel channel = {
		.id = rail,
		.label = rail,
		.subsystem = *subsystem && !text_equal(subsystem, "(null)") ? subsystem : NULL,
		.scope = SCOPE_BOARD,
	};

	if (text_equal(rail, "(null)")) {
		channel.id = device_asprintf(device, "CH%ld", number);
	} else if (has_channel(&odpm->meter, rail)) {
		inventory_skip(inventory, device, line, "another channel already measures %s",
			       rail);
		return;
	}
	odpm->numbers[odpm->meter.channel_count] = (int)number;
	meter_add_channel(&odpm->meter, &channel);
}

static void add_odpm_meter(struct inventory *inventory, struct device *device)
{
	static const struct meter_ops ops = { odpm_read_all_counters, odpm_get_channel_reading,
					      odpm_done };

	device->chip = device->chip ?: "iio";

	struct odpm *odpm = meter_new(sizeof(*odpm), &ops, "odpm", device);
	int error = device_open(device, "energy_value", &odpm->energy_value);

	if (error) {
		inventory_skip_unopened(inventory, device, "energy_value", error);
		meter_free(&odpm->meter);
		return;
	}

	AUTO_FREE char *rails = xstrdup(device_read_text(device, "enabled_rails"));

	for (char *rest = rails; rest;)
		add_rail_from_line(odpm, inventory, device, text_trim(strsep(&rest, "\n")));
	if (!odpm->meter.channel_count)
		inventory_skip(inventory, device, NULL,
			       "enabled_rails lists no rail, or cannot be read; run as root")
			->fixable = true;

	odpm->meter.stamp_step_ns = NS_PER_MS;

	bool older = odpm->numbers[0] < 0;
	double hz = device_read_number(device, "sampling_rate");

	if (older)
		(void)device_open(device, "sampling_rate", &odpm->sampling_rate);
	odpm->meter.update_ns =
		THROTTLE_MARGIN_NS +
		(older || !(hz >= 1) ? FIXED_THROTTLE_NS : llround(THROTTLE_PERIODS * 1e9 / hz));
	inventory_add(inventory, &odpm->meter);
}

/* ODPM lists ordinary IIO channels too, but they return nothing, so it precedes the IIO backend. */
const struct backend odpm_backend = { IIO_DIRECTORY, .prefix = "iio:device",
				      .required_attribute = "energy_value",
				      .visit = add_odpm_meter };
