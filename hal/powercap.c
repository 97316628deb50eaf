// SPDX-License-Identifier: Apache-2.0
/* RAPL and the other powercap zones. Each zone is a meter with one rail. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends.h"
#include "hal/formula.h"

/* These come first, since MMIO shows only some of the same zones again. */
#define MSR_ZONES "intel-rapl:"

/* The name of the zone that holds this one: that of intel-rapl:0 for intel-rapl:0:1. */
static const char *holder_name(struct device *device)
{
	const char *zone = basename(device->path), *last = strrchr(zone, ':');

	if (!last || last == strchr(zone, ':'))
		return NULL;

	struct device holder = { .new_controls = device->new_controls, .starved = device->starved };

	holder.path = xasprintf("%.*s", (int)(last - device->path), device->path);

	const char *name = device_text(&holder, "name");

	name = name ? device_format(device, "%s", name) : NULL;
	device_done(&holder);
	return name;
}

static const char *rapl_subsystem(const char *name)
{
	if (text_after(name, "psys"))
		return "system";
	if (text_equal(name, "dram"))
		return "memory";
	return text_equal(name, "uncore") ? "gpu" : "cpu";
}

/* Roles leave the interface out, so a zone has the same one through the MSRs and through MMIO. */
static void place_rapl(struct device *device, const char *holder, struct channel *channel)
{
	const char *name = channel->label;

	channel->subsystem = rapl_subsystem(name);
	channel->role = holder ? device_format(device, "rapl/%s/%s", holder, name)
			       : device_format(device, "rapl/%s", name);
	if (text_after(name, "psys"))
		channel->may_overlap = true;
	/* DRAM is listed under its package, but the package's figure leaves it out. */
	else if (!holder || text_equal(name, "dram"))
		channel->within = "rapl/psys";
	else
		channel->within = device_format(device, "rapl/%s", holder);
}

/* These are models or firmware's figures, in which a parent adds up its children. */
static void place_other(struct device *device, const char *holder, struct channel *channel)
{
	const char *zone = basename(device->path);

	channel->subsystem = device_format(device, "%.*s", (int)strcspn(zone, ":"), zone);
	channel->role = zone;
	channel->may_overlap = true;
	if (holder)
		channel->within =
			device_format(device, "%.*s", (int)(strrchr(zone, ':') - zone), zone);
}

static void visit_zone(struct inventory *inventory, struct device *device)
{
	/* Control types, such as intel-rapl itself, have no name. */
	if (!device->chip)
		return;

	const char *counter = device_find(device, "energy_uj");
	const char *holder = holder_name(device);
	double range_uj = device_number(device, "max_energy_range_uj");
	bool rapl = text_after(basename(device->path), "intel-rapl");
	struct channel channel = {
		.id = counter ? "energy" : "power",
		.label = device->chip,
		.method = counter ? METHOD_COUNTER : METHOD_POWER,
		/* The range is the last value of a 32-bit register, so one count short of the wrap.
		 */
		.wrap_uj = range_uj > 0
				   ? llround(range_uj + (rapl ? floor(range_uj / UINT32_MAX) : 0))
				   : 0,
	};
	struct formula formula = {
		.terms = { { counter ?: device_find(device, "power_uw") } },
		.unit = counter ? UNIT_MICROJOULE : UNIT_MICROWATT,
	};

	(rapl ? place_rapl : place_other)(device, holder, &channel);

	const struct meter *twin = inventory_find_role(inventory, channel.role);

	if (twin) {
		inventory_skip(inventory, device, NULL, "the same counter is read through %s",
			       basename(twin->path));
		return;
	}
	if (!formula.terms[0].value) {
		inventory_skip(inventory, device, NULL, "this zone only sets limits");
		return;
	}
	/* The kernel's numbers only record the order of registration. */
	free(device->address);
	device->address = xstrdup(holder);

	struct meter *meter = formula_meter_new("powercap", device);

	meter->update_ns = rapl ? NS_PER_MS : 0;
	formula_meter_add(meter, inventory, device, &channel, &formula);
	inventory_add(inventory, meter);
}

static void visit_other_zone(struct inventory *inventory, struct device *device)
{
	if (!text_after(basename(device->path), MSR_ZONES))
		visit_zone(inventory, device);
}

void powercap_discover(struct inventory *inventory, const char *root)
{
	sysfs_visit(root, "class/powercap", MSR_ZONES, visit_zone, inventory);
	sysfs_visit(root, "class/powercap", "", visit_other_zone, inventory);
}
