// SPDX-License-Identifier: Apache-2.0
#include "hal/sensor.h"

#include "base/text.h"

void sensors_add(struct sensors *sensors, const struct sensor *sensor)
{
	APPEND(sensors->all, sensors->count) = *sensor;
	sensors->count_of[sensor->quantity]++;
}

const struct sensor *sensors_at(const struct sensors *sensors, enum quantity quantity, int index)
{
	FOR_EACH(sensor, sensors->all, sensors->count)
		if (sensor->quantity == quantity && sensor->index == index)
			return sensor;
	return NULL;
}

const struct sensor *sensors_labelled(const struct sensors *sensors, enum quantity quantity,
				      const char *label)
{
	FOR_EACH(sensor, sensors->all, sensors->count)
		if (sensor->quantity == quantity && text_equal(sensor->label, label))
			return sensor;
	return NULL;
}

const struct sensor *sensors_only(const struct sensors *sensors, enum quantity quantity)
{
	FOR_EACH(sensor, sensors->all, sensors->count)
		if (sensor->quantity == quantity && sensors->count_of[quantity] == 1)
			return sensor;
	return NULL;
}

const struct sensor *sensors_voltage_of(const struct sensors *sensors, const struct sensor *current)
{
	return sensors_labelled(sensors, VOLTAGE, current->label)
		       ?: sensors_only(sensors, CURRENT) ? sensors_only(sensors, VOLTAGE)
							 : NULL;
}

void sensor_describe(const struct sensor *sensor, const struct sensor *current,
		     struct channel *channel, struct formula *formula)
{
	static const enum method methods[] = {
		[ENERGY] = METHOD_COUNTER,
		[POWER] = METHOD_POWER,
		[VOLTAGE] = METHOD_VOLTAGE_CURRENT,
	};

	*channel = (struct channel){
		.id = sensor->id,
		.label = sensor->label,
		.method = methods[sensor->quantity],
	};
	/* Millivolts times milliamps, and hwmon's own units for the other two. */
	*formula = (struct formula){
		.terms = { sensor->term },
		.unit = sensor->quantity == ENERGY ? UNIT_MICROJOULE : UNIT_MICROWATT,
	};
	if (current) {
		formula->terms[1] = current->term;
		channel->label = sensor->label ?: current->label;
		formula_set_levels(formula, sensor, current);
	}
}

void formula_set_levels(struct formula *formula, const struct sensor *voltage,
			const struct sensor *current)
{
	formula->volts = voltage ? voltage->term : (struct term){};
	formula->amps = current ? current->term : (struct term){};
	formula->level_unit = 1e-3;
}

void sensors_guess_levels(const struct sensors *sensors, const struct sensor *sensor,
			  struct formula *formula)
{
	const struct sensor *current = sensors_labelled(sensors, CURRENT, sensor->label);

	if (!current && sensors_only(sensors, sensor->quantity))
		current = sensors_only(sensors, CURRENT);
	if (current)
		formula_set_levels(formula, sensors_voltage_of(sensors, current), current);
}

void sensors_offer(const struct sensors *sensors, struct inventory *inventory,
		   const struct device *device, int64_t update_ns)
{
	FOR_EACH(sensor, sensors->all, sensors->count) {
		struct pair_input input = {
			.is_current = sensor->quantity == CURRENT,
			.id = sensor->id,
			.label = sensor->label,
			.value = sensor->term.value,
			.offset = sensor->term.offset,
			.scale = sensor->term.scale,
			.unit = 1e-3,
			.update_ns = update_ns,
		};

		if (sensor->quantity == VOLTAGE || sensor->quantity == CURRENT)
			pair_inputs_add(&inventory->pair_inputs, device, &input);
	}
}

void sensors_explain(const struct sensors *sensors, const struct sensor *sensor,
		     struct inventory *inventory, const struct device *device)
{
	if (sensor->quantity == VOLTAGE) {
		inventory_skip(inventory, device, NULL, "it measures voltage but no current");
		return;
	}

	const struct skipped *skipped = inventory_skip(
		inventory, device, sensor->id, "%s",
		sensors->count_of[VOLTAGE]
			? "the driver does not say which voltage goes with this current"
			: "it measures current but no voltage");

	pair_inputs_mark_unpaired(&inventory->pair_inputs, device, sensor->id, skipped->device);
}

void sensors_inherit_label(struct meter *meter, const char *device_label)
{
	if (!device_label)
		return;
	FOR_EACH(channel, meter->channels, meter->channel_count) {
		AUTO_FREE char *with_id = xasprintf("%s.%s", device_label, channel->id);

		if (!channel->label)
			channel->label = meter_keep(meter, meter->channel_count == 1 ? device_label
										     : with_id);
	}
}
