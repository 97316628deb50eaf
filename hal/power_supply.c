// SPDX-License-Identifier: Apache-2.0
/* Batteries, and chargers that measure their input. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends.h"
#include "hal/formula.h"

#define ACPI_CACHE_NS NS_PER_S
/* Other drivers do not say, but a read wakes a fuel gauge that seldom converts any faster. */
#define GAUGE_UPDATE_NS (100 * NS_PER_MS)

static const char *reason_to_skip(const struct inventory *inventory, struct device *device)
{
	if (text_after(device->chip, "ucsi-source-psy") ||
	    text_after(device->chip, "tcpm-source-psy"))
		return "its voltage and current are a USB-PD contract, not a measurement";
	if (text_equal(device_text(device, "scope"), "Device"))
		return "it powers a peripheral, not this machine";
	if (device_number(device, "present") == 0)
		return "not present";
	if (text_equal(device->chip, "bms") && inventory_find_role(inventory, "supply/battery"))
		return "it is the gauge of the supply named battery, which is recorded";
	if (!device_find(device, "power_now") &&
	    !(device_find(device, "voltage_now") && device_find(device, "current_now")))
		return "it has neither power_now nor both voltage_now and current_now";
	return NULL;
}

static bool is_acpi(const struct device *device)
{
	return text_after(device->chip, "BAT") || text_after(device->address, "PNP0C0A");
}

void power_supply_visit(struct inventory *inventory, struct device *device)
{
	free(device->chip);
	device->chip = xstrdup(basename(device->path));

	pair_inputs_add_supply(&inventory->pair_inputs, device);

	const char *reason = reason_to_skip(inventory, device);

	if (reason) {
		inventory_skip(inventory, device, NULL, "%s", reason);
		return;
	}

	const char *type = device_text(device, "type");
	bool battery =
		text_equal(type, "Battery") || text_equal(type, "UPS") || text_equal(type, "BMS");
	bool has_power = device_find(device, "power_now");
	struct channel channel = {
		.id = "power",
		.label = device->chip,
		.subsystem = battery ? "battery" : "charger",
		.role = device_format(device, "supply/%s", device->chip),
		.scope = SCOPE_SUPPLY,
		.method = has_power ? METHOD_POWER : METHOD_VOLTAGE_CURRENT,
		/* It feeds the whole machine, but only while no other supply does. */
		.may_overlap = true,
	};
	struct formula formula = {
		.terms = { { has_power ? "power_now" : "voltage_now" },
			   { has_power ? NULL : "current_now" } },
		.unit = has_power ? UNIT_MICROWATT : UNIT_PICOWATT,
		.battery_status = battery ? device_find(device, "status") : NULL,
		.volts = { device_find(device, "voltage_now") },
		.amps = { device_find(device, "current_now") },
		.level_unit = 1e-6,
	};
	struct meter *meter = formula_meter_new("power_supply", device);

	/* With no status, only the ABI's sign is left: negative while discharging. */
	if (battery && !formula.battery_status)
		formula.unit = -formula.unit;
	meter->update_ns = is_acpi(device) ? ACPI_CACHE_NS : GAUGE_UPDATE_NS;
	formula_meter_add(meter, inventory, device, &channel, &formula);
	inventory_add(inventory, meter);
}
