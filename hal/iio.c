// SPDX-License-Identifier: Apache-2.0
/* What makes an IIO channel a rail, whether its attributes come from sysfs or from iiod. */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends.h"
#include "hal/buffer.h"
#include "hal/sensor.h"

#define MAX_INDEX 9999

enum family {
	FOLLOWS_ABI,
	/* Shunt, bus, power and current are channels 0 to 3, and the power is unsigned. */
	INA2XX,
	/* Its labels only name the quantity. */
	PAC1921,
	/* Microwatts and microjoules, where the ABI says milliwatts and joules. */
	PAC193X,
	/* Millijoules. */
	PAC194X,
	/* An old Jetson's, with the labels in rail_name_N. */
	INA3221X,
};

struct iio {
	struct inventory *inventory;
	struct device *device;
	enum family family;
	struct sensors sensors;
	struct meter *meter;
	/* One for each of the meter's channels. */
	struct formula *formulas;
	size_t formula_count;
};

static const char *const types[QUANTITY_COUNT] = {
	[ENERGY] = "energy",
	[POWER] = "power",
	[VOLTAGE] = "voltage",
	[CURRENT] = "current",
};

static enum family family_of(const char *chip)
{
	static const char *const chips[] = {
		[INA2XX] = "@(ina2[0-9][0-9]|rtq605[369])",
		[PAC1921] = "pac1921",
		[PAC193X] = "pac193[1-4]",
		[PAC194X] = "pac19[45][1-4]*",
		[INA3221X] = "ina3221x",
	};

	for (size_t family = INA2XX; family < COUNT_OF(chips); family++)
		if (fnmatch(chips[family], chip, FNM_EXTMATCH) == 0)
			return family;
	return FOLLOWS_ABI;
}

static const char *label_of(struct iio *iio, const char *id, int index)
{
	if (iio->family == INA2XX || iio->family == PAC1921)
		return NULL;
	if (iio->family == INA3221X)
		return device_text(iio->device, "rail_name_%d", index);

	const char *label = device_text(iio->device, "in_%s_label", id);

	if (!label || iio->family == FOLLOWS_ABI)
		return label;

	/* Microchip's drivers append the quantity and the channel: VDD_CORE_ENERGY_1. */
	for (const char *at = label; *at; at++) {
		if (fnmatch("_@(ENERGY|POWER)_[0-9]", at, FNM_EXTMATCH) == 0) {
			label = device_format(iio->device, "%.*s", (int)(at - label), label);
			break;
		}
	}
	return *label && !text_equal(label, "(null)") ? label : NULL;
}

/* A scale or an offset is the channel's own, or shared by its type. */
static const char *modifier(const struct iio *iio, const struct sensor *sensor, const char *name)
{
	return device_find(iio->device, "in_%s_%s", sensor->id, name)
		       ?: device_find(iio->device, "in_%s_%s", types[sensor->quantity], name);
}

static void find_sensor(struct iio *iio, const char *name, enum quantity quantity)
{
	struct device *device = iio->device;
	const char *type = text_after(name, "in_");
	const char *digits = text_after(type, types[quantity]);

	if (!digits)
		return;

	long index = isdigit(*digits) ? strtol(digits, NULL, 10) : NO_INDEX;
	const char *id = device_format(device, "%.*s", (int)strcspn(type, "_"), type);
	const char *processed = device_find(device, "in_%s_input", id);
	const char *raw =
		device_find(device, "in_%s_raw", id) ?: device_find(device, "in_%s_mean_raw", id);
	/* Differential channels, such as voltage0-voltage1, have no such plain id. */
	bool plain = digits[strspn(digits, "0123456789")] == '_';

	if (name != (processed ?: raw) || !plain || index > MAX_INDEX)
		return;
	/* A counter that is switched off leaves its rail to the power channel. */
	if (quantity == ENERGY && device_number(device, "in_%s_en", id) == 0 &&
	    device_find(device, "in_power%ld_raw", index))
		return;

	struct sensor sensor = {
		.quantity = quantity,
		.index = (int)index,
		.id = id,
		.label = label_of(iio, id, (int)index),
		.term = { name },
	};

	if (!processed) {
		sensor.term.offset = modifier(iio, &sensor, "offset");
		sensor.term.scale = modifier(iio, &sensor, "scale");
	}
	sensors_add(&iio->sensors, &sensor);
}

/*
 * How many microwatts, or microjoules, a PAC193x's scaled value stands for. Full scale is 16 bits
 * of voltage times 16 of current in 28 bits, and those two scales are right. So this gives 1 for
 * today's driver, and the ABI's factor should the driver be corrected.
 */
static double pac193x_micro_units(struct iio *iio, const struct sensor *sensor)
{
	double count_uw = 16 * device_number(iio->device, "in_voltage%d_scale", sensor->index) *
			  device_number(iio->device, "in_current%d_scale", sensor->index);
	double ratio = count_uw / device_number(iio->device, "in_%s_scale", sensor->id);

	return isfinite(ratio) && ratio > 1 ? pow(1000, round(log10(ratio) / 3)) : 1;
}

static double unit_of(struct iio *iio, const struct sensor *sensor)
{
	bool energy = sensor->quantity == ENERGY;

	if (iio->family == PAC193X)
		return (energy ? UNIT_MICROJOULE : UNIT_MICROWATT) *
		       pac193x_micro_units(iio, sensor);
	if (energy)
		return iio->family == PAC194X ? UNIT_MILLIJOULE : UNIT_JOULE;
	return UNIT_MILLIWATT;
}

static void find_levels(const struct iio *iio, const struct sensor *sensor, struct formula *formula)
{
	const struct sensors *sensors = &iio->sensors;

	if (iio->family == FOLLOWS_ABI)
		sensors_guess_levels(sensors, sensor, formula);
	else if (iio->family == INA2XX)
		formula_set_levels(formula, sensors_at(sensors, VOLTAGE, 1),
				   sensors_at(sensors, CURRENT, 3));
	else
		formula_set_levels(formula, sensors_at(sensors, VOLTAGE, MAX(sensor->index, 0)),
				   sensors_at(sensors, CURRENT, sensor->index));
}

static double shunt_ohms(struct iio *iio, const struct sensor *sensor)
{
	if (iio->family == PAC193X || iio->family == PAC194X)
		return device_number(iio->device, "in_shunt_resistor%d", sensor->index) * 1e-6;
	return device_number(iio->device, "%s",
			     device_find(iio->device, "in_shunt_resistor") ?: "shunt_resistor");
}

static void add_rail(struct iio *iio, const struct sensor *sensor, const struct sensor *current)
{
	const struct sensor *power = sensors_at(&iio->sensors, POWER, sensor->index);
	const struct sensor *direction = sensors_at(&iio->sensors, CURRENT, 3);
	struct channel channel;
	struct formula formula;

	sensor_describe(sensor, current, &channel, &formula);
	if (current) {
		channel.id = current->id;
	} else {
		formula.unit = unit_of(iio, sensor);
		find_levels(iio, sensor, &formula);
	}
	if (iio->family != FOLLOWS_ABI || text_equal(iio->device->chip, "max9611"))
		channel.scope = SCOPE_BOARD;
	channel.shunt_ohms = shunt_ohms(iio, sensor);
	if (!channel.label && power)
		channel.label = power->label;
	if (iio->family == INA2XX && sensor->quantity == POWER && direction)
		formula.direction_current = direction->term.value;
	channel.bipolar = iio->family == PAC193X || iio->family == PAC194X;

	if (text_equal(channel.label, "NC"))
		inventory_skip(iio->inventory, iio->device, sensor->id,
			       "labelled NC: not connected");
	else if (formula_meter_add(iio->meter, iio->inventory, iio->device, &channel, &formula))
		APPEND(iio->formulas, iio->formula_count) = formula;
}

static const struct sensor *voltage_of(const struct iio *iio, const struct sensor *current)
{
	const struct sensors *sensors = &iio->sensors;

	if (iio->family == INA2XX)
		return sensors_at(sensors, VOLTAGE, 1);

	const struct sensor *voltage = sensors_voltage_of(sensors, current);

	/* With as many of each, equal numbers are pairs. A PMIC's ADC has more voltages. */
	if (!voltage && sensors->count_of[VOLTAGE] == sensors->count_of[CURRENT])
		return sensors_at(sensors, VOLTAGE, current->index);
	return voltage;
}

static void add_rails(struct iio *iio)
{
	const struct sensors *sensors = &iio->sensors;
	bool pair = !sensors->count_of[ENERGY] && !sensors->count_of[POWER];

	if (pair && !sensors->count_of[CURRENT])
		sensors_explain(sensors, sensors->all, iio->inventory, iio->device);
	FOR_EACH(sensor, sensors->all, sensors->count) {
		if (sensor->quantity == ENERGY ||
		    (sensor->quantity == POWER && !sensors_at(sensors, ENERGY, sensor->index)))
			add_rail(iio, sensor, NULL);
		else if (sensor->quantity == CURRENT && pair && voltage_of(iio, sensor))
			add_rail(iio, voltage_of(iio, sensor), sensor);
		else if (sensor->quantity == CURRENT && pair)
			sensors_explain(sensors, sensor, iio->inventory, iio->device);
	}
}

static int64_t update_ns(struct iio *iio)
{
	/* These drivers repeat a value for 50 ms, counted in jiffies of up to 10 ms. */
	if (iio->family == PAC193X || iio->family == PAC194X)
		return 70 * NS_PER_MS;

	double hz = controls_number(iio->meter->controls, iio->meter->dials.frequency);

	return hz >= 0.1 ? (int64_t)(1e9 / hz) : 0;
}

/* A scan holds raw values, and a counter needs no buffer. */
static bool can_scan(void *context, const struct term *term)
{
	struct iio *iio = context;

	FOR_EACH(sensor, iio->sensors.all, iio->sensors.count)
		if (sensor->term.value == term->value)
			return sensor->quantity != ENERGY &&
			       device_find(iio->device, "in_%s_raw", sensor->id) == term->value &&
			       device_find(iio->device, SCAN_ELEMENT_FORMAT, sensor->id);
	return false;
}

static void add_buffer(struct iio *iio)
{
	struct buffer *buffer = libiio_buffer_new(iio->meter);

	if (!buffer || !buffer_plan(buffer, iio->formulas, can_scan, iio)) {
		buffer_free(buffer);
		return;
	}
	FOR_EACH(element, buffer->elements, buffer->element_count)
		element->is_really_signed =
			iio->family == INA2XX && text_after(element->term.value, "in_current");
	iio->meter->buffer = buffer;
}

static bool is_pedometer(const struct device *device)
{
	FOR_EACH(name, device->names, device->name_count)
		if (text_after(*name, "in_steps") || text_after(*name, "in_activity"))
			return true;
	return false;
}

void iio_visit(struct inventory *inventory, struct device *device)
{
	if (!device->chip)
		device->chip = xstrdup("iio");
	/* ODPM advertises ordinary channels too, but they yield nothing. */
	if (device_find(device, "energy_value")) {
		odpm_visit(inventory, device);
		return;
	}

	struct iio iio = { inventory, device, family_of(device->chip) };

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		FOR_EACH(name, device->names, device->name_count)
			find_sensor(&iio, *name, quantity);

	if (iio.sensors.count && is_pedometer(device)) {
		inventory_skip(inventory, device, NULL,
			       "a step counter: its energy is the wearer's");
	} else if (iio.sensors.count) {
		iio.meter = formula_meter_new("iio", device);
		dials_find_iio(iio.meter, device,
			       iio.family == INA2XX && text_after(device->chip, "ina"));
		iio.meter->update_ns = update_ns(&iio);
		sensors_offer(&iio.sensors, inventory, device, iio.meter->update_ns);
		add_rails(&iio);
		add_buffer(&iio);
		sensors_inherit_label(iio.meter, device_text(device, "label"));
		inventory_add(inventory, iio.meter);
	}
	free(iio.sensors.all);
	free(iio.formulas);
}
