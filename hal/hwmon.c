// SPDX-License-Identifier: Apache-2.0
/* Finds an hwmon device's sensors. hwmon_drivers.c says which of them are rails. */
#include "hal/hwmon.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends.h"

#define MAX_INDEX 9999
#define MAX_UPDATE_MS 60000

static const char *const prefixes[QUANTITY_COUNT] = {
	[ENERGY] = "energy",
	[POWER] = "power",
	[VOLTAGE] = "in",
	[CURRENT] = "curr",
};

/* Only _input and _average are readings, and _input wins where both exist. */
static void find_sensor(struct hwmon *hwmon, const char *name, enum quantity quantity)
{
	struct device *device = hwmon->device;
	const char *digits = text_after(name, prefixes[quantity]);
	char *item;

	if (!digits || !isdigit(*digits))
		return;

	long index = strtol(digits, &item, 10);
	const char *id = device_format(device, "%.*s", (int)(item - name), name);
	const char *reading =
		device_find(device, "%s_input", id) ?: device_find(device, "%s_average", id);

	if (reading != name || index > MAX_INDEX)
		return;

	struct sensor sensor = {
		.quantity = quantity,
		.index = (int)index,
		.id = id,
		.label = device_text(device, "%s_label", id),
		.term = { name },
		.disabled = device_number(device, "%s_enable", id) == 0,
	};

	sensors_add(&hwmon->sensors, &sensor);
}

static void find_sensors(struct hwmon *hwmon)
{
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		FOR_EACH(name, hwmon->device->names, hwmon->device->name_count)
			find_sensor(hwmon, *name, quantity);
}

struct hwmon_rail hwmon_rail(const struct sensor *sensor, const struct sensor *current)
{
	struct hwmon_rail rail = { .sensor = sensor };

	sensor_describe(sensor, current, &rail.channel, &rail.formula);
	return rail;
}

void hwmon_add(struct hwmon *hwmon, struct hwmon_rail *rail)
{
	const char *id = rail->sensor->id;
	const char *shunt = device_find(hwmon->device, "shunt%d_resistor", rail->sensor->index)
				    ?: device_find(hwmon->device, "shunt_resistor");

	if (shunt)
		rail->channel.shunt_ohms = device_number(hwmon->device, "%s", shunt) * 1e-6;
	if (!rail->formula.level_unit)
		sensors_guess_levels(&hwmon->sensors, rail->sensor, &rail->formula);

	if (text_equal(rail->channel.label, "NC"))
		inventory_skip(hwmon->inventory, hwmon->device, id, "labelled NC: not connected");
	else if (rail->sensor->disabled)
		inventory_skip(hwmon->inventory, hwmon->device, id,
			       "disabled; write 1 to %s_enable to use it", id);
	else
		formula_meter_add(hwmon->meter, hwmon->inventory, hwmon->device, &rail->channel,
				  &rail->formula);
}

static int64_t update_ns(struct device *device)
{
	double ms = device_number(device, "update_interval");

	/* The driver leaves the averaging out of its interval. */
	if (text_equal(device->chip, "ina3221"))
		ms *= MAX(device_number(device, "samples"), 1);
	return ms > 0 ? (int64_t)(MIN(ms, MAX_UPDATE_MS) * NS_PER_MS) : 0;
}

/* It takes the name of its device tree node, so only the link to its driver is sure. */
static bool is_iio_hwmon(const struct device *device)
{
	AUTO_FREE char *link = xasprintf("%s/device/driver", device->path);
	AUTO_FREE char *driver = device->hardware_path ? realpath(link, NULL) : NULL;

	return text_after(device->chip, "iio_hwmon") ||
	       (driver && text_equal(basename(driver), "iio_hwmon"));
}

static const char *mirror_of(const struct device *device)
{
	if (is_iio_hwmon(device))
		return "an IIO device";
	/* iiod shows no links, and these mirrors would pass for meters of a steady 100 W. */
	if (text_after(device->chip, "ucsi_source_psy") ||
	    text_after(device->chip, "tcpm_source_psy"))
		return "a power supply";
	if (device->hardware_path) {
		AUTO_FREE char *in_class = xasprintf("/power_supply/%s", device->address);
		const char *found = strstr(device->hardware_path, in_class);

		if (text_equal(found, in_class))
			return "a power supply";
	}
	return NULL;
}

void hwmon_visit(struct inventory *inventory, struct device *device)
{
	struct hwmon hwmon = { .inventory = inventory, .device = device };
	const char *original = mirror_of(device);

	find_sensors(&hwmon);
	if (!hwmon.sensors.count && device->hardware_path && !original) {
		sysfs_enter_hardware(device);
		find_sensors(&hwmon);
	}
	if (!device->chip)
		device->chip = xstrdup("hwmon");

	if (!hwmon.sensors.count) {
		/* Fans and thermometers are not meters, and would drown the list. */
		if (text_equal(device->chip, "rpi_volt"))
			inventory_skip(inventory, device, NULL,
				       "it has only an under-voltage alarm");
	} else if (original) {
		inventory_skip(inventory, device, NULL, "it mirrors %s, which is read directly",
			       original);
	} else {
		hwmon.meter = formula_meter_new("hwmon", device);
		hwmon.meter->update_ns = update_ns(device);
		sensors_offer(&hwmon.sensors, inventory, device, hwmon.meter->update_ns);
		dials_find_hwmon(hwmon.meter, device);
		hwmon_apply_driver(&hwmon);
		sensors_inherit_label(hwmon.meter, device_text(device, "label"));
		inventory_add(inventory, hwmon.meter);
	}
	free(hwmon.sensors.all);
}
