// SPDX-License-Identifier: Apache-2.0
/* The powercap backend, for RAPL and other zones. Each zone is a meter with one rail. */
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/sysfs/formula_meter.h"
#include "hal/sysfs/sysfs.h"

/* Zones read through MSRs are visited first, since the MMIO zones duplicate some of them. */
#define MSR_ZONES "intel-rapl:"
#define ZONES "class/powercap"
/* AMD counts in 2^-16 J, which the kernel rounds down to nanojoules. */
#define AMD_STEP_NJ 15258

/* Returns the text of an attribute in another folder, or NULL. `device` owns the string. */
static const char *read_text_in_folder(struct device *device, const char *folder, const char *name)
{
	struct device other = { device->new_controls, .path = folder,
				.out_of_fds = device->out_of_fds };
	const char *text = pool_strdup(&device->pool, device_read_text(&other, "%s", name));

	device_done(&other);
	return text;
}

/* Returns the name of the parent zone, such as intel-rapl:0 for intel-rapl:0:1, or NULL. */
static const char *parent_zone_name(struct device *device)
{
	const char *zone = path_file_name(device->path), *last = strrchr(zone, ':');

	if (!last || last == strchr(zone, ':'))
		return NULL;
	return read_text_in_folder(
		device, device_asprintf(device, "%.*s", (int)(last - device->path), device->path),
		"name");
}

/* Hygon CPUs are treated as AMD. */
static bool is_amd_cpu(struct device *device, double step_uj)
{
	int root = (int)(path_file_name(device->path) - device->path) - (int)strlen(ZONES "/");
	const char *cpus =
		device_asprintf(device, "%.*sdevices/system/cpu", MAX(root, 0), device->path);
	const char *vendor = text_after_prefix(read_text_in_folder(device, cpus, "modalias"),
					       "cpu:type:x86,ven");

	if (vendor)
		return text_after_prefix(vendor, "0002") || text_after_prefix(vendor, "0009");
	/* Otherwise go by the counter's step. Intel zones with that step have power limits. */
	return llround(step_uj * 1e3) == AMD_STEP_NJ &&
	       !device_find_attribute(device, "constraint_0_name");
}

static void set_rapl_channel_properties(struct device *device, struct channel *channel)
{
	static const struct {
		const char *prefix, *subsystem, *measures;
	} zones[] = {
		{ "psys", "system", "the platform, as far as its maker wired it" },
		{ "dram", "memory", "the memory of one package" },
		{ "uncore", "gpu", "the package's integrated graphics" },
		{ "core", "cpu", "all cores of the package" },
		{ "package", "cpu", "a CPU package or die, without its memory" },
		{ "", "cpu", NULL },
	};
	size_t i = 0;

	while (!text_after_prefix(channel->label, zones[i].prefix))
		i++;
	channel->subsystem = zones[i].subsystem;
	channel->measures = zones[i].measures;
	channel->scope = text_after_prefix(channel->label, "psys") ? SCOPE_SYSTEM : SCOPE_COMPONENT;
	channel->powers_down = text_after_prefix(channel->label, "uncore");
	/* On AMD, the "core" zone measures only one core of the package. */
	if (text_equal(channel->label, "core") && is_amd_cpu(device, channel->step_uj)) {
		channel->better_label = "one-core";
		channel->measures = "one core of the package, not all of them";
	}
}

/*
 * Returns the name by which other rails refer to this zone. They call a socket rapl/package-N, so a
 * package's first die gets that name, and later dies keep their full names.
 */
static const char *top_level_zone_role(const struct inventory *inventory, struct device *device,
				       const char *name, bool is_new_zone)
{
	const char *full_name = device_asprintf(device, "rapl/%s", name),
		   *die = strstr(full_name, "-die-");
	const char *socket =
		die ? device_asprintf(device, "%.*s", (int)(die - full_name), full_name)
		    : full_name;

	if (inventory_find_role(inventory, full_name) ||
	    (is_new_zone && inventory_find_role(inventory, socket)))
		return full_name;
	return socket;
}

/* The role identifies a zone whether it is read through MSRs or MMIO, which reveals duplicates. */
static void set_rapl_properties_and_role(const struct inventory *inventory, struct device *device,
					 const char *parent, struct channel *channel)
{
	const char *name = channel->label;

	set_rapl_channel_properties(device, channel);
	channel->role = parent ? device_asprintf(device, "rapl/%s/%s", parent, name)
			       : top_level_zone_role(inventory, device, name,
						     text_after_prefix(path_file_name(device->path),
								       MSR_ZONES));
	if (text_after_prefix(name, "psys"))
		channel->may_overlap = true;
	/* DRAM is listed under its package, but the package's figure leaves it out. */
	else if (!parent || text_equal(name, "dram"))
		channel->within = "rapl/psys";
	else
		channel->within = top_level_zone_role(inventory, device, parent, false);
}

/*
 * Zones other than RAPL report estimates or firmware values. A parent is the sum of its children.
 */
static void set_non_rapl_channel_properties(struct device *device, const char *parent,
					    struct channel *channel)
{
	const char *zone = path_file_name(device->path);

	channel->subsystem = device_asprintf(device, "%.*s", (int)strcspn(zone, ":"), zone);
	channel->role = zone;
	channel->scope = SCOPE_COMPONENT;
	channel->measures = "a model's or firmware's figure for this zone";
	channel->may_overlap = true;
	if (parent)
		channel->within =
			device_asprintf(device, "%.*s", (int)(strrchr(zone, ':') - zone), zone);
}

/* Container runtimes mask devices/virtual/powercap, but leave the links to it. */
static bool is_hidden_by_container(const struct inventory *inventory, const struct device *device)
{
	struct stat link;

	return !device->name_count && !inventory->out_of_fds &&
	       strchr(path_file_name(device->path), ':') && lstat(device->path, &link) == 0 &&
	       S_ISLNK(link.st_mode);
}

static void add_zone_meter(struct inventory *inventory, struct device *device)
{
	if (is_hidden_by_container(inventory, device))
		inventory_skip(inventory, device, NULL,
			       "its folder is hidden, as in a container; use --security-opt "
			       "systempaths=unconfined (Docker) or unmask=ALL (Podman), or mount "
			       "the host's /sys elsewhere and name it with --sysfs")
			->fixable = true;
	/* Control types, such as intel-rapl itself, have no name. */
	if (!device->chip)
		return;

	const char *counter = device_find_attribute(device, "energy_uj");
	const char *parent = parent_zone_name(device);
	double range_uj = device_read_number(device, "max_energy_range_uj");
	bool rapl = text_after_prefix(path_file_name(device->path), "intel-rapl");
	struct channel channel = {
		.id = counter ? "energy" : "power",
		.label = device->chip,
		.method = counter ? METHOD_COUNTER : METHOD_POWER,
		/* RAPL wraps one count above max_energy_range_uj, its register's largest value. */
		.wrap_uj = range_uj > 0
				   ? llround(range_uj + (rapl ? floor(range_uj / UINT32_MAX) : 0))
				   : 0,
		.step_uj = rapl && range_uj > 0 ? range_uj / UINT32_MAX : 0,
	};
	struct formula formula = {
		.terms = { { counter ?: device_find_attribute(device, "power_uw") } },
		.unit = counter ? UNIT_MICROJOULE : UNIT_MICROWATT,
	};

	if (rapl)
		set_rapl_properties_and_role(inventory, device, parent, &channel);
	else
		set_non_rapl_channel_properties(device, parent, &channel);

	const struct meter *twin = inventory_find_role(inventory, channel.role);

	if (twin) {
		inventory_skip(inventory, device, NULL, "the same counter is read through %s",
			       path_file_name(twin->path));
		return;
	}
	if (!formula.terms[0].value) {
		inventory_skip(inventory, device, NULL, "this zone only sets limits");
		return;
	}
	/* Zone numbers can change between boots, so the parent's name is the address. */
	device->address = parent;

	struct meter *meter = formula_meter_new("powercap", device);

	meter->update_ns = rapl ? NS_PER_MS : 0;
	formula_meter_add_channel(meter, inventory, device, &channel, &formula);
	inventory_add(inventory, meter);
}

static void add_zone_meter_unless_msr(struct inventory *inventory, struct device *device)
{
	if (!text_after_prefix(path_file_name(device->path), MSR_ZONES))
		add_zone_meter(inventory, device);
}

static void discover_zones(struct inventory *inventory, const struct sources *sources)
{
	sysfs_for_each_device(sources->sysfs, ZONES, MSR_ZONES, add_zone_meter, inventory);
	sysfs_for_each_device(sources->sysfs, ZONES, "", add_zone_meter_unless_msr, inventory);
}

const struct backend powercap_backend = {
	ZONES,
	.attributes = "enabled|energy_uj|power_uw|max_*|constraint_*",
	.discover = discover_zones,
};
