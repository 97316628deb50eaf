// SPDX-License-Identifier: Apache-2.0
/* Which of an hwmon device's sensors make a rail. Equal numbers alone do not say. */
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/hwmon.h"

#define FOR_EACH_SENSOR(sensor, hwmon) \
	FOR_EACH(sensor, (hwmon)->sensors.all, (hwmon)->sensors.count)

static const struct sensor *at(const struct hwmon *hwmon, enum quantity quantity, int index)
{
	return sensors_at(&hwmon->sensors, quantity, index);
}

/* A role that only channels of the same chip use. */
static const char *own_role(struct hwmon *hwmon, const char *name)
{
	return device_format(hwmon->device, "%s/%s",
			     hwmon->device->hardware_path ?: hwmon->device->path, name);
}

static bool has_counter(const struct hwmon *hwmon, const struct sensor *power)
{
	const struct sensor *energy = sensors_only(&hwmon->sensors, ENERGY);

	if (energy && sensors_only(&hwmon->sensors, POWER) && !(energy->label && power->label))
		return true;
	return sensors_labelled(&hwmon->sensors, ENERGY, power->label);
}

/* Every counter and every power is a rail. Only without those are voltage and current paired. */
static void add_any(struct hwmon *hwmon, bool may_overlap)
{
	const struct sensors *sensors = &hwmon->sensors;
	bool pair = !sensors->count_of[ENERGY] && !sensors->count_of[POWER];

	if (pair && !sensors->count_of[CURRENT])
		sensors_explain(sensors, sensors->all, hwmon->inventory, hwmon->device);
	FOR_EACH_SENSOR(sensor, hwmon) {
		struct hwmon_rail rail;

		if (sensor->quantity == ENERGY ||
		    (sensor->quantity == POWER && !has_counter(hwmon, sensor))) {
			rail = hwmon_rail(sensor, NULL);
			/* A power beside counters may well be one of their rails under another
			 * name. */
			rail.channel.may_overlap =
				sensor->quantity == POWER && sensors->count_of[ENERGY];
		} else if (sensor->quantity != CURRENT || !pair) {
			continue;
		} else if (sensors_voltage_of(sensors, sensor)) {
			rail = hwmon_rail(sensors_voltage_of(sensors, sensor), sensor);
			rail.channel.id = sensor->id;
		} else {
			sensors_explain(sensors, sensor, hwmon->inventory, hwmon->device);
			continue;
		}
		rail.channel.may_overlap |= may_overlap;
		hwmon_add(hwmon, &rail);
	}
}

/* Firmware lists totals beside their parts, and does not say which are which. */
static void add_overlapping(struct hwmon *hwmon)
{
	add_any(hwmon, true);
}

/* in0 is the shunt and in1 the bus. Power and energy are unsigned, and the current is signed. */
static void add_ina2xx(struct hwmon *hwmon)
{
	const struct sensor *bus = at(hwmon, VOLTAGE, 1), *current = at(hwmon, CURRENT, 1);
	const struct sensor *best = at(hwmon, ENERGY, 1) ?: at(hwmon, POWER, 1);
	bool one_rail = hwmon->sensors.count_of[ENERGY] <= 1 && hwmon->sensors.count_of[POWER] <= 1;

	if (!one_rail || (!best && !(bus && current))) {
		add_any(hwmon, false);
		return;
	}

	struct hwmon_rail rail = best ? hwmon_rail(best, NULL) : hwmon_rail(bus, current);

	formula_set_levels(&rail.formula, bus, current);
	if (rail.channel.method == METHOD_POWER && current)
		rail.formula.direction_current = current->term.value;
	if (!rail.channel.label && bus)
		rail.channel.label = bus->label;
	hwmon_add(hwmon, &rail);
}

/* in4 to in6 are the shunts, and in7 and curr4 are sums. */
static void add_ina3221(struct hwmon *hwmon)
{
	for (int i = 1; i <= 3; i++) {
		if (!at(hwmon, VOLTAGE, i) || !at(hwmon, CURRENT, i))
			continue;

		struct hwmon_rail rail = hwmon_rail(at(hwmon, VOLTAGE, i), at(hwmon, CURRENT, i));

		hwmon_add(hwmon, &rail);
	}
}

/* energy2 is the same rail under another rule, and the labels only name the chip's pins. */
static void add_ltc2947(struct hwmon *hwmon)
{
	const struct sensor *best = at(hwmon, ENERGY, 1) ?: at(hwmon, POWER, 1);

	if (!best)
		return;

	struct hwmon_rail rail = hwmon_rail(best, NULL);

	rail.channel.label = NULL;
	rail.channel.bipolar = true;
	hwmon_add(hwmon, &rail);
}

static void add_power_meter(struct hwmon *hwmon)
{
	if (!at(hwmon, POWER, 1))
		return;

	struct hwmon_rail rail = hwmon_rail(at(hwmon, POWER, 1), NULL);
	double window_ms = device_number(hwmon->device, "power1_average_interval");

	hwmon->meter->update_ns =
		window_ms > 0 && window_ms < 1000 ? (int64_t)window_ms * NS_PER_MS : NS_PER_S;
	rail.channel.subsystem = "system";
	rail.channel.may_overlap = true;
	rail.formula.unknown = 4294967295000;
	hwmon_add(hwmon, &rail);
}

/* A read would wake a sleeping card, which then draws watts for our sake. */
static void guard_gpu(struct hwmon *hwmon)
{
	formula_meter_guard(hwmon->meter, hwmon->device, "device/power/runtime_status");
}

/* power2, where it exists, is the same rail over a shorter window. */
static void add_amdgpu(struct hwmon *hwmon)
{
	if (!at(hwmon, POWER, 1)) {
		add_any(hwmon, false);
		return;
	}

	struct hwmon_rail rail = hwmon_rail(at(hwmon, POWER, 1), NULL);

	rail.channel.subsystem = "gpu";
	/* Only an APU has this voltage, and its figure includes the CPU. */
	rail.channel.may_overlap = sensors_labelled(&hwmon->sensors, VOLTAGE, "vddnb");
	guard_gpu(hwmon);
	hwmon_add(hwmon, &rail);
}

/* energy1 of i915 and xe is the card. Their other counters, and i915_gtN, lie within it. */
static void add_intel_gpu(struct hwmon *hwmon)
{
	const char *card = own_role(hwmon, "card");

	guard_gpu(hwmon);
	FOR_EACH_SENSOR(sensor, hwmon) {
		if (sensor->quantity != ENERGY)
			continue;

		struct hwmon_rail rail = hwmon_rail(sensor, NULL);

		rail.channel.subsystem = "gpu";
		if (sensor->index == 1 && !strstr(hwmon->device->chip, "_gt"))
			rail.channel.role = card;
		else
			rail.channel.within = card;
		hwmon_add(hwmon, &rail);
	}
}

/* Its sockets are RAPL's packages. Cores are numbered socket by socket. */
static void add_amd_energy(struct hwmon *hwmon)
{
	size_t sockets = 0, core = 0, socket = 0;

	FOR_EACH_SENSOR(sensor, hwmon)
		sockets += text_after(sensor->label, "Esocket") != NULL;
	FOR_EACH_SENSOR(sensor, hwmon) {
		if (sensor->quantity != ENERGY)
			continue;

		struct hwmon_rail rail = hwmon_rail(sensor, NULL);
		size_t cores = hwmon->sensors.count_of[ENERGY] - sockets;

		rail.channel.subsystem = "cpu";
		if (text_after(sensor->label, "Esocket"))
			rail.channel.role =
				device_format(hwmon->device, "rapl/package-%zu", socket++);
		else
			rail.channel.within = device_format(hwmon->device, "rapl/package-%zu",
							    core++ * sockets / MAX(cores, 1));
		if (inventory_find_role(hwmon->inventory, rail.channel.role))
			inventory_skip(hwmon->inventory, hwmon->device, sensor->id,
				       "the same counter is read through powercap");
		else
			hwmon_add(hwmon, &rail);
	}
}

static void add_zenpower(struct hwmon *hwmon)
{
	FOR_EACH_SENSOR(sensor, hwmon) {
		if (sensor->quantity != POWER)
			continue;

		struct hwmon_rail rail = hwmon_rail(sensor, NULL);

		rail.channel.subsystem = "cpu";
		rail.channel.within = "rapl/package-0";
		hwmon_add(hwmon, &rail);
	}
}

/* PMBus labels are v, i or p, then a place: "in", "in2", "out1", or one phase, "out1.0". */
static const char *pmbus_place(const struct sensor *sensor)
{
	static const char *const letters[] = { [POWER] = "p", [VOLTAGE] = "v", [CURRENT] = "i" };
	const char *place = sensor->quantity == ENERGY
				    ? NULL
				    : text_after(sensor->label, letters[sensor->quantity]);
	const char *numbers = text_after(place, "in") ?: text_after(place, "out");

	return numbers && !numbers[strspn(numbers, "0123456789.")] ? place : NULL;
}

static const struct sensor *pmbus_at(const struct hwmon *hwmon, enum quantity quantity,
				     const char *place)
{
	FOR_EACH_SENSOR(sensor, hwmon)
		if (sensor->quantity == quantity && text_equal(pmbus_place(sensor), place))
			return sensor;
	return NULL;
}

/* An output lies within the input of its page, or else within the chip's only input. */
static const char *pmbus_parent(struct hwmon *hwmon, const char *place)
{
	const char *page = text_after(place, "out");

	if (strchr(place, '.'))
		return device_format(hwmon->device, "%.*s", (int)strcspn(place, "."), place);
	if (!page)
		return NULL;

	const char *inputs[] = { device_format(hwmon->device, "in%s", page), "in", "in1" };

	FOR_EACH(input, inputs, COUNT_OF(inputs))
		if (pmbus_at(hwmon, POWER, *input) || pmbus_at(hwmon, CURRENT, *input))
			return *input;
	return NULL;
}

static void add_pmbus(struct hwmon *hwmon)
{
	FOR_EACH_SENSOR(sensor, hwmon) {
		const char *place = pmbus_place(sensor);
		struct hwmon_rail rail;

		if (sensor->quantity == ENERGY || sensor->quantity == POWER) {
			rail = hwmon_rail(sensor, NULL);
		} else if (sensor->quantity == VOLTAGE || !place || pmbus_at(hwmon, POWER, place)) {
			continue;
		} else if (pmbus_at(hwmon, VOLTAGE, place)) {
			rail = hwmon_rail(pmbus_at(hwmon, VOLTAGE, place), sensor);
		} else if (strchr(place, '.')) {
			inventory_skip(hwmon->inventory, hwmon->device, sensor->id,
				       "%s is one phase of %.*s", sensor->label,
				       (int)strcspn(sensor->label, "."), sensor->label);
			continue;
		} else {
			inventory_skip(hwmon->inventory, hwmon->device, sensor->id,
				       "%s has no voltage v%s to go with it", sensor->label, place);
			continue;
		}

		const char *parent = place ? pmbus_parent(hwmon, place) : NULL;

		formula_set_levels(&rail.formula, pmbus_at(hwmon, VOLTAGE, place),
				   pmbus_at(hwmon, CURRENT, place));
		rail.channel.role = place ? own_role(hwmon, place) : NULL;
		rail.channel.within = parent ? own_role(hwmon, parent) : NULL;
		/* Supplies and regulators feed other meters' rails. */
		rail.channel.may_overlap = true;
		rail.channel.scope = SCOPE_BOARD;
		hwmon_add(hwmon, &rail);
	}
}

void hwmon_apply_driver(struct hwmon *hwmon)
{
	static const struct {
		const char *chips;
		void (*add)(struct hwmon *hwmon);
		enum scope scope;
	} drivers[] = {
		{ "ina3221", add_ina3221, SCOPE_BOARD },
		{ "@(ina2@(19|2[068]|3[01478]|60)|ina7[08]0|sy24655|sq52206)", add_ina2xx,
		  SCOPE_BOARD },
		{ "ltc2947", add_ltc2947, SCOPE_BOARD },
		{ "power_meter", add_power_meter, SCOPE_SYSTEM },
		{ "@(amdgpu|nouveau)", add_amdgpu, SCOPE_COMPONENT },
		{ "@(i915|i915_gt*|xe)", add_intel_gpu, SCOPE_COMPONENT },
		{ "amd_energy", add_amd_energy, SCOPE_COMPONENT },
		{ "zenpower", add_zenpower, SCOPE_COMPONENT },
		{ "@(scmi_sensors|scpi_sensors|macsmc*|*occ*|ibmpowernv)", add_overlapping },
	};

	FOR_EACH(driver, drivers, COUNT_OF(drivers)) {
		if (fnmatch(driver->chips, hwmon->device->chip, FNM_EXTMATCH) == 0) {
			driver->add(hwmon);
			FOR_EACH(channel, hwmon->meter->channels, hwmon->meter->channel_count)
				channel->scope = driver->scope;
			return;
		}
	}
	/* PMBus chips each have a name of their own, and only the labels give them away. */
	FOR_EACH_SENSOR(sensor, hwmon) {
		if (sensor->quantity != VOLTAGE && pmbus_place(sensor)) {
			add_pmbus(hwmon);
			return;
		}
	}
	add_any(hwmon, false);
}
