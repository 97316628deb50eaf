// SPDX-License-Identifier: Apache-2.0
/* The hwmon backend: finds a device's sensors, settings and update period. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/driver_table.h"
#include "hal/pattern.h"
#include "hal/sysfs/chip.h"
#include "hal/sysfs/sysfs.h"

#define MAX_UPDATE_MS 60000
#define MAX_AVERAGE_MS 86400000
/* Each averaged sample adds two conversions of 1.1 ms to an ina226's update_interval. */
#define INA226_STEP_MS 2.2
/* ACPI's value for "unknown", which older kernels pass through. */
#define UNKNOWN_MICROWATTS 4294967295000

static const char *const prefixes[QUANTITY_COUNT] = {
	[ENERGY] = "energy",
	[POWER] = "power",
	[VOLTAGE] = "in",
	[CURRENT] = "curr",
};

static int64_t clamped_ns_from_ms(double ms, double max_ms)
{
	return ms > 0 ? llround(MIN(ms, max_ms) * NS_PER_MS) : 0;
}

/* Only attributes that end in _input or _average are readings. If both exist, _input is used. */
static void add_sensor_if_reading(struct chip *chip, const char *name, enum quantity quantity)
{
	struct device *device = chip->device;
	const char *digits = text_after_prefix(name, prefixes[quantity]);
	char *item;

	if (!digits || !isdigit(*digits))
		return;

	long index = strtol(digits, &item, 10);
	const char *id = device_asprintf(device, "%.*s", (int)(item - name), name);
	const char *input = device_find_attribute(device, "%s_input", id);

	if (name != (input ?: device_find_attribute(device, "%s_average", id)) || index > MAX_INDEX)
		return;

	struct sensor sensor = {
		.quantity = quantity,
		.index = (int)index,
		.id = id,
		/* ACPI's meters have no label, but firmware may describe them. */
		.label = device_read_text(device, "%s_label", id)
				 ?: device_read_text(device, "%s_oem_info", id),
		.term = { name },
		.disabled = device_read_number(device, "%s_enable", id) == 0,
	};

	if (!input)
		sensor.average_ns = clamped_ns_from_ms(
			device_read_number(device, "%s_average_interval", id), MAX_AVERAGE_MS);
	sensors_add(&chip->sensors, &sensor);
}

static void find_sensors(struct chip *chip)
{
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		FOR_EACH(name, chip->device->names, chip->device->name_count)
			add_sensor_if_reading(chip, *name, quantity);
}

static void set_shunt_and_unknown_value(struct chip *chip, const struct sensor *sensor,
					struct channel *channel, struct formula *formula)
{
	const char *shunt = device_find_attribute(chip->device, "shunt%d_resistor", sensor->index)
				    ?: device_find_attribute(chip->device, "shunt_resistor");

	if (shunt)
		channel->shunt_ohms = device_read_number(chip->device, "%s", shunt) * 1e-6;
	if (sensor->quantity == POWER)
		formula->unknown = UNKNOWN_MICROWATTS;
}

static int64_t chip_update_period_ns(const struct chip *chip)
{
	double ms = device_read_number(chip->device, "update_interval");

	if (chip->driver->flags & INTERVAL_TIMES_SAMPLES)
		ms *= MAX(device_read_number(chip->device, "samples"), 1);
	if (ms > 0)
		return clamped_ns_from_ms(ms, MAX_UPDATE_MS);

	int64_t period_ns = clamped_ns_from_ms(chip->driver->update_ms, MAX_UPDATE_MS);

	/* Assume that an average updates once per averaging time, and at least once a second. */
	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count)
		if (sensor->average_ns && sensor->quantity == POWER)
			period_ns = MIN(period_ns ?: NS_PER_S, sensor->average_ns);
	return period_ns;
}

/* Whether this is the hwmon copy of a power supply. Its name can be anything, so use its path. */
static bool is_copy_of_power_supply(const struct device *device)
{
	AUTO_FREE char *in_class = xasprintf("/power_supply/%s", device->address ?: "");

	return device->hardware_path &&
	       text_equal(strstr(device->hardware_path, in_class), in_class);
}

/* An ina3221's update_interval reads back differently from what was written, so it is not used. */
static void find_averaging_attribute(struct meter_settings *settings, struct device *device)
{
	settings->averaging_step = 1;
	if (device_find_attribute(device, "samples")) {
		settings->averaging = "samples";
	} else if (device_find_attribute(device, "update_interval") &&
		   pattern_matches("ina2@(26|3[01]|60)", device->chip)) {
		settings->averaging = "update_interval";
		settings->averaging_step = INA226_STEP_MS;
	}
}

static void add_hwmon_meter(struct inventory *inventory, struct device *device)
{
	struct chip chip = { .inventory = inventory,
			     .device = device,
			     .describe = set_shunt_and_unknown_value };
	bool is_copy = is_copy_of_power_supply(device);

	find_sensors(&chip);
	if (!chip.sensors.count && device->hardware_path && !is_copy) {
		sysfs_use_device_subfolder(device);
		find_sensors(&chip);
	}
	if (!device->chip)
		device->chip = "hwmon";

	if (is_copy && chip.sensors.count) {
		inventory_skip(inventory, device, NULL, MIRRORS_SUPPLY);
	} else if (chip_match_driver(&chip, hwmon_drivers)) {
		chip.meter = formula_meter_new("hwmon", device);
		chip.meter->update_ns = chip_update_period_ns(&chip);
		find_averaging_attribute(&chip.meter->settings, device);
		chip_add_rails(&chip);
		inventory_add(inventory, chip.meter);
	}
	chip_done(&chip);
}

const struct backend hwmon_backend = {
	HWMON_DIRECTORY,
	.prefix = "hwmon",
	.attributes = "@(in|curr|power|energy)[0-9]*_*|update_interval|samples|*_samples|shunt*",
	.visit = add_hwmon_meter,
};
