// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/power_supply/battery.h"

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/power_supply/battery_check.h"
#include "hal/backends/power_supply/power_supply_drivers.h"
#include "hal/sysfs/formula_meter.h"

/* The fuel gauge is read more often at first, so that a wrong unit or sign is found early. */
#define GAUGE_START_NS (3 * NS_PER_S)
#define GAUGE_START_PERIOD_NS (90 * NS_PER_MS)
#define GAUGE_PERIOD_NS (900 * NS_PER_MS)
/*
 * How long to wait after a power attribute fails, because the kernel logs each failure other than
 * "unknown".
 */
#define RETRY_NS (60 * NS_PER_S)
#define JOULES_PER_UWH 3.6e-3
/*
 * The energy counter that we derive starts at this value, so that it stays far from zero while
 * charging lowers it, and does not look reset.
 */
#define COUNTER_ORIGIN_UJ INT64_C(1000000000000000)
/* No battery runs a machine below 0.1 V, and hardly any machine runs on less than 5 mA. */
#define MIN_UV 100000
#define MIN_UA 5000
/* The highest plausible power is this many times the capacity per hour, and at least MAX_WATTS. */
#define MAX_C_RATE 10
#define MAX_WATTS 200
/*
 * The largest plausible change in remaining charge, as a share of capacity. Some fuel gauges count
 * in whole percents.
 */
#define MAX_STEP_SHARE 0.0125
/* Some ACPI firmware reports "unknown" as 0xffff mW, which the kernel does not recognize. */
#define UNKNOWN_UW 65535000

/* The attributes that hold the remaining charge or energy, finest resolution first. */
static const struct fuel_gauge_file {
	const char *now, *full;
	bool is_charge;
	/* Do not use this attribute if the driver has this quirk. */
	unsigned excluding_quirk;
} gauge_files[] = {
	{ "charge_counter", "charge_full", true, BATTERY_BAD_COUNTER },
	{ "energy_now", "energy_full", false, BATTERY_ENERGY_READ_WRITES },
	{ "charge_now", "charge_full", true },
};

struct fuel_gauge {
	struct attribute attribute;
	bool is_charge;
	/* The last value, or NAN. */
	double level;
};

struct battery {
	struct meter meter;
	struct attribute status, power, current, voltage;
	/*
	 * The attributes that show the remaining charge. All are read until one changes, and from
	 * then on only that one, `gauge`.
	 */
	struct fuel_gauge gauges[COUNT_OF(gauge_files)], *gauge;
	size_t gauge_count;
	struct battery_check check;
	double amps_per_unit;
	/* The voltage and current from the read in progress, or NAN if not read yet. */
	double volts, amps;
	/* The net energy drawn from the battery, according to the gauge. */
	double drawn_uj;
	int64_t created_ns, started_ns, gauge_read_ns, retry_ns;
	const char *last_check_warning;
	bool uses_gauge, has_had_current;
};

static double configured_gain(const struct battery *self)
{
	return self->meter.gain ?: 1;
}

/* Keeps any existing warning, since those from battery_check are more important. */
static void set_warning_if_none(struct battery *self, const char *warning)
{
	if (!self->meter.warning)
		self->meter.warning = warning;
}

static int read_number(const struct attribute *attribute, double *number)
{
	if (!attribute_is_open(attribute))
		return -METER_NO_DATA;
	return attribute_read_number(attribute, number)
		       ?: is_error_code(*number) ? -METER_GARBAGE
						 : 0;
}

static int read_status(const struct battery *self, enum battery_status *status)
{
	char text[32] = "";
	int error = attribute_is_open(&self->status)
			    ? attribute_read(&self->status, text, sizeof(text))
			    : 0;

	*status = text_after_prefix(text, "Discharging") ? BATTERY_DISCHARGING
		  : text_after_prefix(text, "Charging")	 ? BATTERY_CHARGING
							 : BATTERY_OTHER;
	return error;
}

static int read_volts(struct battery *self)
{
	double uv;

	if (!isnan(self->volts))
		return 0;

	int error = read_number(&self->voltage, &uv);

	if (error)
		return error;
	/* With a gain of about 1000, the user has already corrected the unit. */
	if (uv >= 1000 && uv < MIN_UV && fabs(configured_gain(self)) < 100) {
		set_warning_if_none(self,
				    "its voltage is in mV, not uV, and is multiplied by 1000");
		uv *= 1000;
	}
	self->volts = uv * 1e-6;
	return 0;
}

static int read_amps(struct battery *self)
{
	double value;
	int error = read_number(&self->current, &value);

	if (!error)
		self->amps = value * self->amps_per_unit;
	return error;
}

/* Reads the power, with the driver's sign. `watts` is unchanged on failure. */
static int read_watts(struct battery *self, double *watts)
{
	double uw;
	int error = read_number(&self->power, &uw);

	if (!error && uw == UNKNOWN_UW && self->check.is_unsigned)
		error = -METER_NO_DATA;
	if (!error)
		*watts = uw * 1e-6;
	if ((!error && uw) || !attribute_is_open(&self->current))
		return error;

	int other_error = read_amps(self) ?: read_volts(self);

	if (other_error)
		return error ? other_error : 0;
	*watts = self->volts * self->amps;
	/* The current may have started to flow between the two reads, so read the power again. */
	if (*watts && !self->meter.warning && attribute_is_open(&self->power) &&
	    (read_number(&self->power, &uw) || !uw))
		set_warning_if_none(
			self,
			"its power_now has no usable value, so voltage times current is used");
	return 0;
}

/* Reads the energy used since the last read. Charge is converted at the present voltage. */
static int read_energy_drop(struct battery *self, struct fuel_gauge *gauge, double *fall_j)
{
	double level;
	int error = read_number(&gauge->attribute, &level);

	if (error)
		return error;

	double fall = isnan(gauge->level) ? 0 : gauge->level - level;

	if (fall && gauge->is_charge) {
		error = read_volts(self);
		if (error)
			return error;
		fall *= self->volts;
	}
	gauge->level = level;
	*fall_j = fall * JOULES_PER_UWH;
	return 0;
}

static int read_fuel_gauge(struct battery *self, int64_t now, double *fall_j)
{
	double seconds = seconds_from_ns(now - self->gauge_read_ns);
	int error = -METER_NO_DATA;

	if (now - self->gauge_read_ns > GAUGE_START_NS)
		self->started_ns = now;
	FOR_EACH(gauge, self->gauges, self->gauge_count) {
		if (self->gauge && self->gauge != gauge)
			continue;

		int own_error = read_energy_drop(self, gauge, fall_j);

		error = error ? own_error : 0;
		if (*fall_j) {
			self->gauge = gauge;
			*fall_j = battery_filter_gauge_change(&self->check, now, *fall_j, seconds);
			self->drawn_uj += *fall_j * 1e6 / configured_gain(self);
			self->meter.gauge.drawn_uj += llround(*fall_j * 1e6);
			self->meter.gauge.step_uj = llround(
				fmin(self->check.smallest_change_j * 1e6, COUNTER_ORIGIN_UJ));
			break;
		}
	}
	if (!error)
		self->meter.gauge.epoch = self->created_ns + self->check.jumps;
	self->gauge_read_ns = now;
	return error;
}

static bool is_fuel_gauge_read_due(const struct battery *self, int64_t now)
{
	bool starting = now - self->started_ns < GAUGE_START_NS;

	return now - self->gauge_read_ns >= (starting ? GAUGE_START_PERIOD_NS : GAUGE_PERIOD_NS);
}

static int make_counter_reading(const struct battery *self, struct reading *reading)
{
	if (!(fabs(self->drawn_uj) < (double)COUNTER_ORIGIN_UJ))
		return -METER_GARBAGE;
	*reading = (struct reading){
		.value = COUNTER_ORIGIN_UJ + llround(self->drawn_uj),
		.epoch = self->created_ns + self->check.jumps,
		.trusted = true,
		.cumulative = self->meter.channels->method != METHOD_COUNTER,
	};
	return 0;
}

/* If the status was just read, the battery is present, and ENODEV is ACPI's "unknown". */
static int map_enodev_to_no_data(const struct battery *self, int error)
{
	return error == -METER_GONE && attribute_is_open(&self->status) ? -METER_NO_DATA : error;
}

static void update_warning(struct battery *self, const struct battery_sample *sample)
{
	static const char too_low[] = "it discharges at under 5 mA; if its current_now is in mA, "
				      "not uA, set gain = 1000 for this rail";
	double ua = fabs(self->amps * sample->gain) * 1e6;

	if (self->check.warning != self->last_check_warning)
		self->meter.warning = self->last_check_warning = self->check.warning;
	self->has_had_current |= ua >= MIN_UA;
	if (ua > 0 && !self->has_had_current && sample->status == BATTERY_DISCHARGING)
		set_warning_if_none(self, too_low);
	if (self->has_had_current && self->meter.warning == too_low)
		self->meter.warning = NULL;
}

static int read_power_with_gauge_fallback(struct meter *meter, size_t channel, int64_t now,
					  struct reading *reading)
{
	struct battery *self = (struct battery *)meter;
	struct battery_sample sample = { .time_ns = now,
					 .watts = NAN,
					 .gain = configured_gain(self) };
	int error = read_status(self, &sample.status), gauge_error = 0;
	double watts;

	if (error)
		return error;
	self->volts = self->amps = NAN;
	error = read_watts(self, &sample.watts);
	if (self->uses_gauge || error || is_fuel_gauge_read_due(self, now))
		gauge_error = read_fuel_gauge(self, now, &sample.fall_j);

	enum battery_source source = battery_check_and_choose_source(&self->check, &sample, &watts);

	update_warning(self, &sample);
	self->uses_gauge = source == BATTERY_USE_GAUGE;
	if (source == BATTERY_USE_POWER)
		return reading_set(reading, watts * 1e9 / configured_gain(self));
	if (source == BATTERY_NO_DATA)
		return map_enodev_to_no_data(self, error) ?: -METER_NO_DATA;
	return map_enodev_to_no_data(self, gauge_error) ?: make_counter_reading(self, reading);
}

static int read_energy_from_fuel_gauge(struct meter *meter, size_t channel, int64_t now,
				       struct reading *reading)
{
	struct battery *self = (struct battery *)meter;
	enum battery_status status;
	double watts, fall_j = 0;
	int error = read_status(self, &status);

	if (error)
		return error;
	self->volts = self->amps = NAN;
	if (now >= self->retry_ns) {
		error = read_watts(self, &watts);
		if (!error)
			return -METER_REWIRED;
		if (error != -METER_GONE && error != -METER_NO_DATA)
			self->retry_ns = now + RETRY_NS;
	}
	return map_enodev_to_no_data(self, read_fuel_gauge(self, now, &fall_j))
		       ?: make_counter_reading(self, reading);
}

static struct volts_amps read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	struct battery *self = (struct battery *)meter;

	(void)read_volts(self);
	if (isnan(self->amps) && meter->channels->method != METHOD_COUNTER)
		(void)read_amps(self);
	return (struct volts_amps){ (float)self->volts, (float)self->amps };
}

static void battery_done(struct meter *meter)
{
	struct battery *self = (struct battery *)meter;

	attribute_close(&self->status);
	attribute_close(&self->power);
	attribute_close(&self->current);
	attribute_close(&self->voltage);
	FOR_EACH(gauge, self->gauges, self->gauge_count)
		attribute_close(&gauge->attribute);
}

static void open_fuel_gauges(struct battery *self, struct device *device, unsigned quirks)
{
	double capacity_j = 0;

	(void)read_volts(self);
	FOR_EACH(file, gauge_files, COUNT_OF(gauge_files)) {
		struct fuel_gauge *gauge = &self->gauges[self->gauge_count];
		double level = quirks & file->excluding_quirk
				       ? NAN
				       : device_read_number(device, "%s", file->now);

		if (isnan(level) || is_error_code(level) ||
		    (file->is_charge && !attribute_is_open(&self->voltage)) ||
		    device_open(device, file->now, &gauge->attribute))
			continue;
		gauge->is_charge = file->is_charge;
		gauge->level = NAN;
		self->gauge_count++;
		capacity_j = fmax(capacity_j,
				  fmax(device_read_number(device, "%s", file->full), level) *
					  (file->is_charge ? self->volts : 1) * JOULES_PER_UWH);
	}
	self->check.has_gauge = self->gauge_count;
	self->check.max_watts = fmax(capacity_j * MAX_C_RATE / 3600, MAX_WATTS);
	self->check.max_step_j = capacity_j * MAX_STEP_SHARE;
}

static bool open_battery_attributes(struct battery *self, struct inventory *inventory,
				    struct device *device, unsigned quirks)
{
	const char *voltage = device_find_attribute(device, "voltage_now")
				      ?: device_find_attribute(device, "voltage_avg");
	const struct {
		const char *name;
		struct attribute *attribute;
	} files[] = {
		{ device_find_attribute(device, "status"), &self->status },
		{ quirks & BATTERY_COARSE_POWER ? NULL : device_find_attribute(device, "power_now"),
		  &self->power },
		{ device_find_attribute(device, "current_now"), &self->current },
		{ voltage, &self->voltage },
	};

	FOR_EACH(file, files, COUNT_OF(files)) {
		int error = device_open(device, file->name, file->attribute);

		if (error) {
			inventory_skip_unopened(inventory, device, file->name, error);
			return false;
		}
	}
	open_fuel_gauges(self, device, quirks);
	return true;
}

static bool choose_measuring_method(struct battery *self, struct inventory *inventory,
				    struct device *device, struct channel *channel)
{
	static const struct meter_ops by_gauge = { NULL, read_energy_from_fuel_gauge, battery_done,
						   read_volts_amps };
	bool has_power = attribute_is_open(&self->power);
	double watts;

	if (self->gauge_count && read_watts(self, &watts)) {
		self->meter.ops = &by_gauge;
		self->meter.warning = "it reports no power or current, so it is measured by the "
				      "charge that remains, which may move in coarse steps";
		channel->method = METHOD_COUNTER;
		channel->bipolar = true;
		return true;
	}
	channel->method = has_power ? METHOD_POWER : METHOD_VOLTAGE_CURRENT;
	if (has_power || (attribute_is_open(&self->current) && attribute_is_open(&self->voltage)))
		return true;
	inventory_skip(inventory, device, NULL,
		       "it has neither power_now nor energy_now, nor a voltage with a current or "
		       "charge");
	return false;
}

struct meter *battery_meter_new(struct inventory *inventory, struct device *device,
				struct channel *channel, unsigned quirks)
{
	static const struct meter_ops by_power = { NULL, read_power_with_gauge_fallback,
						   battery_done, read_volts_amps };
	struct battery *self = meter_new(sizeof(*self), &by_power, "power_supply", device);

	self->created_ns = now_ns();
	self->volts = self->amps = NAN;
	self->amps_per_unit = quirks & BATTERY_MILLIAMPS ? 1e-3 : 1e-6;
	self->check.is_unsigned = quirks & BATTERY_UNSIGNED;
	self->check.is_inverted = quirks & BATTERY_INVERTED;
	if (!open_battery_attributes(self, inventory, device, quirks) ||
	    !choose_measuring_method(self, inventory, device, channel)) {
		meter_free(&self->meter);
		return NULL;
	}
	if (quirks & BATTERY_ESTIMATED_CURRENT)
		set_warning_if_none(self,
				    "its driver does not measure the current, but estimates it");
	meter_add_channel(&self->meter, channel);
	return &self->meter;
}
