// SPDX-License-Identifier: Apache-2.0
/* The power_supply backend: batteries, and chargers that measure their input. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/power_supply/battery.h"
#include "hal/backends/power_supply/power_supply_drivers.h"
#include "hal/sysfs/formula_meter.h"
#include "hal/sysfs/sysfs.h"

#define SUPPLIES "class/power_supply"
/* The default update period. A read wakes the fuel gauge, which seldom updates any faster. */
#define GAUGE_UPDATE_NS (100 * NS_PER_MS)

static const char *reason_to_skip(const struct inventory *inventory, struct device *device,
				  enum supply_kind kind)
{
	static const char *const reasons[] = {
		[SUPPLY_CHARGE_CURRENT] = "it measures only the current that charges the battery",
		[SUPPLY_CONTRACT] =
			"its voltage and current are a USB-PD contract, not a measurement",
		[SUPPLY_OUTPUT] =
			"it measures only the current that a port gives to another device",
		[SUPPLY_COPY] = "it repeats the readings of a fuel gauge that is listed on its own",
	};

	if (reasons[kind])
		return reasons[kind];
	if (text_equal(device_read_text(device, "scope"), "Device"))
		return "it powers a peripheral, not this machine";
	if (device_read_number(device, "present") == 0)
		return "not present";
	if (text_equal(device->chip, "bms") && inventory_find_role(inventory, "supply/battery"))
		return "it is the gauge of the supply named battery, which is recorded";
	return NULL;
}

static struct meter *charger_meter_new(struct inventory *inventory, struct device *device,
				       struct channel *channel)
{
	bool has_power = device_find_attribute(device, "power_now");
	struct formula formula = {
		.terms = { { has_power ? "power_now" : "voltage_now" },
			   { has_power ? NULL : "current_now" } },
		.unit = has_power ? UNIT_MICROWATT : UNIT_PICOWATT,
		.volts = { device_find_attribute(device, "voltage_now") },
		.amps = { device_find_attribute(device, "current_now") },
		.volts_amps_unit = 1e-6,
	};

	if (!has_power && !(formula.volts.value && formula.amps.value)) {
		inventory_skip(inventory, device, NULL,
			       "it has neither power_now nor both voltage_now and current_now");
		return NULL;
	}

	struct meter *meter = formula_meter_new("power_supply", device);

	channel->method = has_power ? METHOD_POWER : METHOD_VOLTAGE_CURRENT;
	formula_meter_add_channel(meter, inventory, device, channel, &formula);
	return meter;
}

static const char *supply_description(bool is_battery, const struct supply_driver *driver)
{
	if (is_battery)
		return "the power that the battery supplies, which is not what a plugged-in "
		       "machine draws";
	if (!driver)
		return "perhaps a charger's input; its driver is not known, and may report a limit "
		       "or the battery's current";
	return "a charger's input, including what charges the battery";
}

static bool has_battery_type(struct device *device)
{
	const char *type = device_read_text(device, "type");

	return text_equal(type, "Battery") || text_equal(type, "UPS") || text_equal(type, "BMS");
}

static void set_plugged_in_if_charger_online(struct inventory *inventory, struct device *device)
{
	inventory->plugged_in |= !has_battery_type(device) &&
				 !text_equal(device_read_text(device, "scope"), "Device") &&
				 device_read_number(device, "online") > 0;
}

static void offer_sensors_for_pairing(struct inventory *inventory, struct device *device)
{
	static const char *const ids[] = { "voltage_now", "voltage_avg", "current_now",
					   "current_avg" };
	bool battery = has_battery_type(device);

	FOR_EACH(id, ids, COUNT_OF(ids)) {
		struct pair_input input = {
			.is_current = text_after_prefix(*id, "current"),
			.id = *id,
			.term = { *id },
			.unit = 1e-6,
			.update_ns = GAUGE_UPDATE_NS,
			.is_supply = true,
		};

		input.is_battery = battery && input.is_current;
		if (input.is_battery && device_find_attribute(device, "status"))
			input.battery_status = "status";
		if (device_find_attribute(device, "%s", *id))
			pair_inputs_add(&inventory->pair_inputs, device, &input);
	}
}

static void add_supply_meter(struct inventory *inventory, struct device *device)
{
	device->chip = path_file_name(device->path);
	offer_sensors_for_pairing(inventory, device);

	const struct supply_driver *driver = supply_driver_find(device);
	const struct supply_driver *row = driver ?: &(const struct supply_driver){};
	const char *reason = reason_to_skip(inventory, device, row->kind);

	if (reason) {
		inventory_skip(inventory, device, NULL, "%s", reason);
		return;
	}

	bool is_battery = has_battery_type(device);
	struct channel channel = {
		.id = "power",
		.label = device->chip,
		.subsystem = is_battery ? "battery" : "charger",
		.role = device_asprintf(device, "supply/%s", device->chip),
		.within = row->quirks & BATTERY_PACK ? "supply/batteries" : NULL,
		.scope = SCOPE_SUPPLY,
		.measures = supply_description(is_battery, driver),
		/* A supply feeds the whole machine, but only while no other supply does. */
		.may_overlap = true,
	};
	struct meter *meter = is_battery
				      ? battery_meter_new(inventory, device, &channel, row->quirks)
				      : charger_meter_new(inventory, device, &channel);

	if (!meter)
		return;
	if (row->kind == SUPPLY_INPUT_WHILE_CHARGING)
		meter->warning = "its driver measures the input only while the battery charges";
	if (!is_battery && !driver)
		meter->warning = "its driver is not known, so it may show a limit or the battery's "
				 "current, not the charger's input";
	if (is_battery && inventory->plugged_in && !meter->warning &&
	    text_equal(device_read_text(device, "status"), "Discharging"))
		meter->warning = "a charger was online when it was found, and while one is, it "
				 "shows only a part of what the machine draws";
	meter->update_ns = row->cache_ms ? row->cache_ms * NS_PER_MS : GAUGE_UPDATE_NS;
	inventory_add(inventory, meter);
}

/* A battery's warning depends on whether any charger is online, so that is found out first. */
static void discover_supplies(struct inventory *inventory, const struct sources *sources)
{
	sysfs_for_each_device(sources->sysfs, SUPPLIES, "", set_plugged_in_if_charger_online,
			      inventory);
	sysfs_for_each_device(sources->sysfs, SUPPLIES, "", add_supply_meter, inventory);
}

const struct backend power_supply_backend = {
	SUPPLIES,
	.attributes = "type|usb_type|status|present|online|scope|technology|manufacturer|"
		      "model_name|capacity*|@(voltage|current|power|energy|charge|input)_*",
	.discover = discover_supplies,
};
