// SPDX-License-Identifier: Apache-2.0
/* The IIO backend: finds a device's sensors, whether its attributes come from sysfs or iiod. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/driver_table.h"
#include "hal/backends/libiio.h"
#include "hal/pattern.h"
#include "hal/sysfs/chip.h"
#include "hal/sysfs/sysfs.h"

/*
 * The ABI names a reading in_TYPE[N][-TYPEM][_MODIFIER][_NAME]_ITEM. All between "in_" and the
 * item is the sensor's id.
 */
#define MODIFIERS "@(active|reactive|apparent|rms|i|q)"
#define READING "in_*_@(input|raw)"
#define AC_READING "in_@(alt*|*_@(active|reactive|apparent|rms)?(_*))_@(input|raw)"
#define ELECTRICAL_READING "in_@(voltage|current|power|energy|temp)*"

static const struct {
	const char *name;
	enum quantity quantity;
} types[] = {
	{ "energy", ENERGY },	{ "power", POWER },	   { "voltage", VOLTAGE },
	{ "current", CURRENT }, { "altcurrent", CURRENT },
};

/* Rules for the IIO ABI's channel modifiers, which apply to every driver. */
static const struct rule modifier_rules[] = {
	{ "*_reactive|*_reactive_*|*_apparent|*_apparent_*", .use = USE_NONE,
	  .measures = "reactive and apparent power are not consumed" },
	{ "alt*|*_rms|*_rms_*", .use = USE_NONE, .measures = AC_IS_NOT_POWER },
	{ "*_[iq]", .use = USE_NONE, .measures = "it is one part of a radio signal, not a load" },
	{},
};

/* An AC meter's plain voltages and currents are instantaneous values of the wave. */
static const struct rule ac_rules[] = {
	{ "voltage*|current*", .use = USE_NONE, .measures = AC_IS_NOT_POWER },
	{},
};

static bool has_attribute_matching(const struct device *device, const char *pattern)
{
	FOR_EACH(name, device->names, device->name_count)
		if (pattern_matches(pattern, *name))
			return true;
	return false;
}

static const char *find_value_attribute(const struct device *device, const char *id)
{
	return device_find_attribute(device, "in_%s_input", id)
		       ?: device_find_attribute(device, "in_%s_raw", id)
				  ?: device_find_attribute(device, "in_%s_mean_raw", id);
}

/* Finds a sensor's own scale or offset, or one shared by its type, all inputs or the device. */
static const char *find_scale_or_offset(struct device *device, const struct sensor *sensor,
					const char *type, const char *item)
{
	const char *suffix = strchrnul(sensor->id, '_');
	const char *plain = device_asprintf(device, "%.*s", (int)(suffix - sensor->id), sensor->id);
	const char *kind =
		sensor->differential ? device_asprintf(device, "%s-%s", type, type) : type;
	const char *const found[] = {
		device_find_attribute(device, "in_%s_%s", sensor->id, item),
		find_value_attribute(device, plain)
			? NULL
			: device_find_attribute(device, "in_%s_%s", plain, item),
		device_find_attribute(device, "in_%s%s_%s", kind, suffix, item),
		device_find_attribute(device, "in_%s_%s", kind, item),
		device_find_attribute(device, "in_%s", item),
		device_find_attribute(device, "%s", item),
	};

	FOR_EACH(name, found, COUNT_OF(found))
		if (*name)
			return *name;
	return NULL;
}

/* Returns the channel's label attribute, or else the extended name within its id. */
static const char *read_channel_label(struct device *device, const char *id, long index)
{
	const char *name = strchr(id, '_');

	if (name && pattern_matches("_" MODIFIERS "?(_*)", name))
		name = strchr(name + 1, '_');
	/* An old Jetson's driver keeps its labels in rail_name_N. */
	return device_read_text(device, "in_%s_label", id)
		       ?: (name ? name + 1 : device_read_text(device, "rail_name_%ld", index));
}

static void add_sensor_if_reading(struct chip *chip, const char *name, const char *type,
				  enum quantity quantity)
{
	struct device *device = chip->device;
	const char *start = text_after_prefix(name, "in_"),
		   *digits = text_after_prefix(start, type);

	if (!digits || (!isdigit(*digits) && *digits != '_') || !pattern_matches(READING, name) ||
	    pattern_matches("*_@(peak|trough)_raw", name))
		return;

	const char *end =
		strrchr(name, '_') - (pattern_matches("*_mean_raw", name) ? strlen("_mean") : 0);
	const char *id = device_asprintf(device, "%.*s", (int)(end - start), start);
	long index = isdigit(*digits) ? strtol(digits, NULL, 10) : NO_INDEX;

	if (name != find_value_attribute(device, id) || index > MAX_INDEX)
		return;

	struct sensor sensor = {
		.quantity = quantity,
		.index = (int)index,
		.id = id,
		.label = read_channel_label(device, id, index),
		.term = { name },
		.differential = digits[strspn(digits, "0123456789")] == '-',
	};

	if (pattern_matches("*_raw", name)) {
		sensor.term.offset = find_scale_or_offset(device, &sensor, type, "offset");
		sensor.term.scale = find_scale_or_offset(device, &sensor, type, "scale");
	}
	sensors_add(&chip->sensors, &sensor);
}

/*
 * A missing scale is taken as 1. But if other sensors of that quantity have a scale, the sensor is
 * skipped, because libiio can hide the scale of differential channels.
 */
static void skip_unscaled_sensors(struct sensors *sensors)
{
	static const struct rule unscaled = { .use = USE_NONE,
					      .measures = "it has raw counts, but no scale" };

	FOR_EACH(sensor, sensors->all, sensors->count)
		FOR_EACH(other, sensors->all,
			 !sensor->rule && term_lacks_scale(&sensor->term) ? sensors->count : 0)
			if (other->quantity == sensor->quantity && other->term.scale)
				sensor->rule = &unscaled;
}

/* Falls back to the power if a counter is disabled, or if only the power has a scale. */
static void disable_unusable_counters(struct chip *chip)
{
	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count_of[ENERGY]) {
		const struct sensor *power =
			sensors_find_on_same_rail(&chip->sensors, sensor, POWER);

		sensor->disabled =
			power && (device_read_number(chip->device, "in_%s_en", sensor->id) == 0 ||
				  (power->term.scale && term_lacks_scale(&sensor->term)));
	}
}

/* Detects a general ADC. A power monitor has a voltage for each current, and little else. */
static bool has_unrelated_voltages(const struct chip *chip)
{
	const struct sensors *sensors = &chip->sensors;

	FOR_EACH(name, chip->device->names, chip->device->name_count)
		if (pattern_matches(READING, *name) && !pattern_matches(ELECTRICAL_READING, *name))
			return true;
	FOR_EACH(sensor, sensors->all, sensors->count)
		if (sensor->quantity > POWER && !sensor->differential && !sensor->rule &&
		    !sensors_find_on_same_rail(sensors, sensor,
					       sensor->quantity == VOLTAGE ? CURRENT : VOLTAGE))
			return true;
	return false;
}

static void strip_label_suffixes(struct chip *chip)
{
	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count) {
		const char *label = sensor->label ?: "";
		size_t length = 0;

		while (label[length] &&
		       !pattern_matches("_@(ENERGY|POWER|VBUS|IBUS)_[0-9]", label + length))
			length++;
		label = device_asprintf(chip->device, "%.*s", (int)length, label);
		sensor->label = length && !text_equal(label, "(null)") ? label : NULL;
	}
}

/*
 * Returns the microwatts, or microjoules, in one unit of a PAC193x's scaled value. Its 28-bit power
 * is the product of a 16-bit voltage and a 16-bit current, whose scales are correct. So the result
 * is 1 for today's driver, and will be the ABI's factor if the driver is ever fixed.
 */
static double pac193x_unit_factor(struct device *device, const struct sensor *sensor)
{
	double count_uw = 16 * device_read_number(device, "in_voltage%d_scale", sensor->index) *
			  device_read_number(device, "in_current%d_scale", sensor->index);
	double ratio = count_uw / device_read_number(device, "in_%s_scale", sensor->id);

	return isfinite(ratio) && ratio > 1 ? pow(1000, round(log10(ratio) / 3)) : 1;
}

static double unit_conversion_factor(const struct chip *chip, const struct sensor *sensor)
{
	bool energy = sensor->quantity == ENERGY;

	if (chip->driver->flags & MICROWATTS_AND_MICROJOULES)
		return (energy ? UNIT_MICROJOULE : UNIT_MICROWATT) *
		       pac193x_unit_factor(chip->device, sensor);
	if (energy)
		return chip->driver->flags & MILLIJOULES ? UNIT_MILLIJOULE : UNIT_JOULE;
	return UNIT_MILLIWATT;
}

static double read_shunt_ohms(struct device *device, const struct sensor *sensor)
{
	/* Only Microchip's drivers number their shunts, and they give microohms. */
	if (device_find_attribute(device, "in_shunt_resistor%d", sensor->index))
		return device_read_number(device, "in_shunt_resistor%d", sensor->index) * 1e-6;
	FOR_EACH(name, device->names, device->name_count)
		if (pattern_matches("?(in_|in_current_|in_power_)shunt_resistor", *name))
			return device_read_number(device, "%s", *name);
	return 0;
}

static void set_unit_shunt_and_step(struct chip *chip, const struct sensor *sensor,
				    struct channel *channel, struct formula *formula)
{
	if (sensor->quantity != CURRENT)
		formula->unit = unit_conversion_factor(chip, sensor);
	channel->shunt_ohms = read_shunt_ohms(chip->device, sensor);
	/* The counter's step is one raw count, unless the raw value has a fraction. */
	if (sensor->quantity == ENERGY && sensor->term.scale &&
	    !(chip->driver->flags & MILLIJOULES)) {
		double step_uj =
			formula->unit * device_read_number(chip->device, "%s", sensor->term.scale);

		channel->step_uj = step_uj > 0 && isfinite(step_uj) ? step_uj : 0;
	}
}

static void find_setting_attributes(const struct chip *chip, struct meter *meter,
				    struct device *device)
{
	struct meter_settings *settings = &meter->settings;
	const char *averaging = device_find_attribute(device, "in_oversampling_ratio")
					?: device_find_attribute(device, "oversampling_ratio");
	/* rtq6056 has a frequency for each channel. */
	const char *frequency =
		device_find_attribute(device, "in_power2_sampling_frequency")
			?: (device_find_attribute(device, "in_sampling_frequency")
				    ?: device_find_attribute(device, "sampling_frequency"));
	size_t count = 0;

	settings->averaging = meter_strdup(meter, averaging);
	settings->averaging_step = 1;
	settings->frequency = meter_strdup(meter, frequency);
	FOR_EACH(name, device->names, device->name_count)
		if (count < COUNT_OF(settings->conversions) &&
		    pattern_matches("?(in_|in_voltage*_)integration_time", *name))
			settings->conversions[count++] = meter_strdup(meter, *name);
	settings->period_from_conversions =
		chip->driver->flags & PERIOD_FROM_SETTINGS && count == 2;
}

static int64_t chip_update_period_ns(const struct chip *chip)
{
	if (chip->driver->update_ms)
		return llround(chip->driver->update_ms * NS_PER_MS);

	double hz = controls_read_number(chip->meter->controls, chip->meter->settings.frequency);

	return hz >= 0.1 ? (int64_t)(1e9 / hz) : 0;
}

/*
 * Only raw values of channels with a plain id, such as voltage1, are read through the buffer.
 * libiio renames other channels, and energy counters need no buffer.
 */
static bool can_read_through_buffer(void *context, const struct term *term)
{
	struct chip *chip = context;

	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count)
		if (sensor->term.value == term->value)
			return sensor->quantity != ENERGY && !strpbrk(sensor->id, "_-") &&
			       device_find_attribute(chip->device, "in_%s_raw", sensor->id) ==
				       term->value &&
			       device_find_attribute(chip->device, SCAN_ELEMENT_FORMAT, sensor->id);
	return false;
}

static void attach_buffer_if_supported(struct chip *chip)
{
	struct packed_buffer *packed = libiio_buffer_new(chip->meter);

	if (!packed || !scan_format_plan(&packed->format, chip->meter, chip->formulas,
					 can_read_through_buffer, chip))
		return;
	FOR_EACH(element, packed->format.elements, packed->format.element_count)
		element->is_really_signed = chip->driver->flags & SCAN_CURRENT_SIGNED &&
					    text_after_prefix(element->term.value, "in_current");
	chip->meter->buffer = &packed->buffer;
}

static void add_meter_for_chip(struct chip *chip)
{
	struct device *device = chip->device;

	assign_rules_to_sensors(modifier_rules, device, &chip->sensors);
	if (has_attribute_matching(device, AC_READING))
		assign_rules_to_sensors(ac_rules, device, &chip->sensors);
	skip_unscaled_sensors(&chip->sensors);
	if (chip->driver->flags & LABEL_HAS_SUFFIX)
		strip_label_suffixes(chip);
	chip->sensors.unrelated_voltages = has_unrelated_voltages(chip);
	disable_unusable_counters(chip);

	chip->meter = formula_meter_new("iio", device);
	find_setting_attributes(chip, chip->meter, device);
	chip->meter->update_ns = chip_update_period_ns(chip);
	chip_add_rails(chip);
	attach_buffer_if_supported(chip);
	inventory_add(chip->inventory, chip->meter);
}

static void examine_iio_device(struct inventory *inventory, struct device *device)
{
	if (!device->chip)
		device->chip = "iio";

	struct chip chip = {
		.inventory = inventory,
		.device = device,
		.sensors.numbered_by_channel = true,
		.describe = set_unit_shunt_and_step,
	};

	FOR_EACH(type, types, COUNT_OF(types))
		FOR_EACH(name, device->names, device->name_count)
			add_sensor_if_reading(&chip, *name, type->name, type->quantity);

	if (chip.sensors.count && has_attribute_matching(device, "in_@(steps|activity)*"))
		inventory_skip(inventory, device, NULL, STEP_COUNTER);
	else if (chip_match_driver(&chip, iio_drivers))
		add_meter_for_chip(&chip);
	chip_done(&chip);
}

const struct backend iio_backend = {
	IIO_DIRECTORY,
	.prefix = "iio:device",
	.attributes = "in_?(alt)@(voltage|current)*|in_@(power|energy|shunt)*|shunt*|*sampling_*|"
		      "*integration_time*|energy_value|enabled_rails|in_*_@(en|index|type)|"
		      "?(in_)@(scale|offset)",
	.visit = examine_iio_device,
};
