// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/chip.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

/* AMD's CPU nodes are PCI devices 0x18 to 0x1f of the first bus. */
#define FIRST_NODE_SLOT 0x18

/* The sensors of one rail. `source` is the one to read: its energy, else its power or current. */
struct rail_sensors {
	const struct sensor *source, *power, *voltage, *current;
};

static const struct rule *rule_of(const struct sensor *sensor)
{
	static const struct rule none;

	return sensor->rule ?: &none;
}

static bool driver_or_rule_has_flag(const struct chip *chip, const struct sensor *sensor,
				    enum driver_flag flag)
{
	return (chip->driver->flags | rule_of(sensor)->flags) & flag;
}

static enum use how_to_use_sensor(const struct chip *chip, const struct sensor *sensor)
{
	return sensor->rule ? sensor->rule->use : chip->driver->use;
}

static const char *description_of(const struct chip *chip, const struct sensor *sensor)
{
	const char *text = rule_of(sensor)->measures ?: chip->driver->measures;

	return text ? rule_expand_placeholders(chip->device, text, sensor->key, sensor->label)
		    : NULL;
}

/*
 * Builds a role, the name by which rails refer to their parent, from a rule's pattern. A role with
 * no slash is private to the chip, so it gets the chip's path as a prefix.
 */
static const char *expand_role_pattern(const struct chip *chip, const char *pattern,
				       const char *key)
{
	struct device *device = chip->device;
	const char *name = rule_expand_placeholders(device, pattern, key, NULL);

	if (strchr(name, '/'))
		return name;
	return device_asprintf(device, "%s/%s", device->hardware_path ?: device->path, name);
}

static bool chip_has_role(const struct chip *chip, const char *role)
{
	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count)
		if (sensor->quantity != VOLTAGE && rule_of(sensor)->role &&
		    text_equal(expand_role_pattern(chip, sensor->rule->role, sensor->key), role))
			return true;
	return false;
}

static const char *choose_parent_role(const struct chip *chip, const char *alternatives,
				      const char *key)
{
	while (strchr(alternatives, '|') &&
	       !chip_has_role(chip, expand_role_pattern(chip, alternatives, key)))
		alternatives = strchr(alternatives, '|') + 1;
	return expand_role_pattern(chip, alternatives, key);
}

/* Cores are numbered socket by socket, and the chip's other counters are the sockets. */
static size_t cpu_socket_of_core(const struct chip *chip, const struct sensor *core)
{
	size_t cores = 0, earlier = 0;

	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count) {
		cores += sensor->rule == core->rule;
		earlier += sensor->rule == core->rule && sensor < core;
	}
	return earlier * (chip->sensors.count - cores) / MAX(cores, 1);
}

static size_t cpu_socket_of_chip(const struct chip *chip)
{
	const char *slot = text_after_prefix(chip->device->address, "0000:00:");
	size_t earlier = 0;

	if (slot) {
		size_t node = strtoul(slot, NULL, 16) - FIRST_NODE_SLOT;
		const char *package = device_asprintf(chip->device, "rapl/package-%zu", node);

		/* If RAPL has no such package, the node is another die of the first CPU. */
		return inventory_find_role(chip->inventory, package) ? node : 0;
	}
	FOR_EACH(meter, chip->inventory->meters, chip->inventory->meter_count)
		earlier += text_equal((*meter)->chip, chip->device->chip);
	return earlier;
}

static void set_role_and_parent(const struct chip *chip, const struct sensor *sensor,
				struct channel *channel)
{
	const struct rule *rule = rule_of(sensor);
	const char *key = sensor->key ?: "";

	if (driver_or_rule_has_flag(chip, sensor, KEY_IS_CORE))
		key = device_asprintf(chip->device, "%zu", cpu_socket_of_core(chip, sensor));
	else if (driver_or_rule_has_flag(chip, sensor, PER_SOCKET) && !*key)
		key = device_asprintf(chip->device, "%zu", cpu_socket_of_chip(chip));
	channel->role = rule->role ? expand_role_pattern(chip, rule->role, key) : NULL;
	channel->within = rule->within ? choose_parent_role(chip, rule->within, key) : NULL;
}

static const char *description_with_averaging_time(struct device *device, const char *measures,
						   int64_t window_ns)
{
	double seconds = (double)window_ns / NS_PER_S;

	return device_asprintf(device, "%s, as a mean over %g %s", measures ?: "power",
			       seconds < 120 ? seconds : seconds / 60, seconds < 120 ? "s" : "min");
}

static void set_channel_properties(const struct chip *chip, const struct rail_sensors *rail,
				   struct channel *channel)
{
	const struct sensor *source = rail->source;
	const struct driver *driver = chip->driver;

	channel->subsystem = driver->subsystem;
	/* If the driver has rules and none matches this sensor, its meaning stays unknown. */
	if (source->rule || !driver->rules) {
		channel->scope = rule_of(source)->scope ?: driver->scope;
		channel->measures = description_of(chip, source);
	}
	if (source == rail->current && sensors_pairing_is_guess(source, rail->voltage)) {
		channel->scope = SCOPE_UNKNOWN;
		channel->measures = "a voltage and a current that are assumed to belong together";
	}
	/* On a chip with energy counters, an unknown power may duplicate one of them. */
	channel->may_overlap =
		driver_or_rule_has_flag(chip, source, MAY_OVERLAP) ||
		(!source->rule && source->quantity == POWER && chip->sensors.count_of[ENERGY]);
	channel->bipolar = driver_or_rule_has_flag(chip, source, BIPOLAR);
	if (source->average_ns > chip->meter->update_ns) {
		channel->average_ns = source->average_ns;
		channel->measures = description_with_averaging_time(chip->device, channel->measures,
								    source->average_ns);
	}
	set_role_and_parent(chip, source, channel);
}

static const char *choose_rail_label(const struct chip *chip, const struct rail_sensors *rail)
{
	const struct sensor *source = rail->source;
	const char *label = source->label;

	if (driver_or_rule_has_flag(chip, source, IGNORE_LABEL))
		return NULL;
	if (source == rail->current)
		return rail->voltage->label ?: label;
	if (!label && rail->power && (source->rule || chip->sensors.numbered_by_channel))
		label = rail->power->label;
	return !label && rail->voltage && source->rule ? rail->voltage->label : label;
}

static struct formula build_rail_formula(const struct chip *chip, const struct rail_sensors *rail)
{
	const struct sensor *source = rail->source;
	/* hwmon's units: microjoules, microwatts, or millivolts times milliamps. */
	struct formula formula = {
		.terms = { source->term },
		.unit = source->quantity == ENERGY ? UNIT_MICROJOULE : UNIT_MICROWATT,
		.volts = rail->voltage ? rail->voltage->term : (struct term){},
		.amps = rail->current ? rail->current->term : (struct term){},
		.volts_amps_unit = 1e-3,
	};

	if (source->quantity == CURRENT) {
		formula.terms[0] = formula.volts;
		formula.terms[1] = formula.amps;
		formula.check = chip->driver->source ? CHECK_NONE : CHECK_MAINS;
	}
	if (source->quantity == POWER && driver_or_rule_has_flag(chip, source, NEVER_OFF))
		formula.check = CHECK_NEVER_OFF;
	if (source->quantity == POWER && driver_or_rule_has_flag(chip, source, SIGN_FROM_CURRENT))
		formula.sign_from_amps = formula.amps.value;
	return formula;
}

static void add_rail(struct chip *chip, const struct rail_sensors *rail)
{
	static const enum method methods[] = {
		[ENERGY] = METHOD_COUNTER,
		[POWER] = METHOD_POWER,
		[CURRENT] = METHOD_VOLTAGE_CURRENT,
	};
	const struct sensor *source = rail->source;
	const struct sensor *first = source == rail->current ? rail->voltage : source;
	const struct sensor *disabled = first->disabled ? first : source;
	struct formula formula = build_rail_formula(chip, rail);
	struct channel channel = {
		.id = driver_or_rule_has_flag(chip, source, ID_FROM_VOLTAGE) ? first->id
									     : source->id,
		.label = choose_rail_label(chip, rail),
		.method = methods[source->quantity],
		.step_uj = source->quantity == ENERGY ? chip->driver->step_uj : 0,
		.shunt_ohms = chip->driver->shunt_milliohms * 1e-3,
	};

	set_channel_properties(chip, rail, &channel);

	const struct meter *duplicate = inventory_find_role(chip->inventory, channel.role);

	if (text_equal(channel.label, "NC")) {
		inventory_skip(chip->inventory, chip->device, first->id,
			       "labelled NC: not connected");
	} else if (disabled->disabled) {
		inventory_skip(chip->inventory, chip->device, disabled->id,
			       "disabled; write 1 to %s_enable to use it", disabled->id);
	} else if (duplicate && source->quantity == ENERGY &&
		   text_equal(duplicate->backend, "powercap")) {
		inventory_skip(chip->inventory, chip->device, source->id,
			       "the same counter is read through powercap");
	} else {
		/*
		 * If another meter measures the same load, make this one its child, so that totals
		 * skip it.
		 */
		if (duplicate || meter_has_role(chip->meter, channel.role)) {
			channel.within = channel.role;
			channel.role = NULL;
		}
		chip->describe(chip, source, &channel, &formula);
		if (!chip->driver->source &&
		    (term_lacks_scale(formula.terms) || term_lacks_scale(formula.terms + 1)))
			chip->meter->warning =
				"its chip reports raw counts with no scale, which are taken "
				"as they are; the rail may need a gain";
		if (formula_meter_add_channel(chip->meter, chip->inventory, chip->device, &channel,
					      &formula))
			APPEND(chip->formulas, chip->formula_count) = formula;
	}
}

static void skip_unpaired_current(struct chip *chip, const struct sensor *current,
				  const char *reason)
{
	const struct skipped *skipped =
		inventory_skip(chip->inventory, chip->device, current->id, "%s", reason);

	pair_inputs_mark_unpaired(&chip->inventory->pair_inputs, chip->device, current->id,
				  skipped->device);
}

static const char *explain_missing_voltage(const struct chip *chip, const struct sensor *current)
{
	const struct rule *rule = current->rule;

	if (rule)
		return device_asprintf(chip->device, "%s has no voltage %s to go with it",
				       current->label ?: current->id,
				       rule_expand_placeholders(chip->device,
								rule->ids ?: rule->labels,
								current->key, NULL));
	return chip->sensors.count_of[VOLTAGE]
		       ? "the driver does not say which voltage goes with this current"
		       : "it measures current but no voltage";
}

static bool has_power_or_energy_rail(const struct chip *chip)
{
	FOR_EACH(sensor, chip->sensors.all, chip->sensors.count)
		if (sensor->quantity <= POWER && how_to_use_sensor(chip, sensor) == USE_RAIL)
			return true;
	return false;
}

static void add_voltage_current_rail(struct chip *chip, const struct sensor *current)
{
	const struct sensors *sensors = &chip->sensors;
	const struct sensor *voltage = sensors_find_on_same_rail(sensors, current, VOLTAGE);

	if (sensors_find_on_same_rail(sensors, current, POWER) ||
	    sensors_find_on_same_rail(sensors, current, ENERGY))
		return;
	if (!current->rule && has_power_or_energy_rail(chip))
		skip_unpaired_current(
			chip, current,
			"the chip's own power or energy is read, and may include this current");
	else if (!voltage)
		skip_unpaired_current(chip, current, explain_missing_voltage(chip, current));
	else if (driver_or_rule_has_flag(chip, current, MAYBE_MAINS) &&
		 device_read_number(chip->device, "%s", voltage->term.value) > MAINS_MILLIVOLTS)
		inventory_skip(chip->inventory, chip->device, current->id, AC_IS_NOT_POWER);
	else
		add_rail(chip, &(struct rail_sensors){ current, NULL, voltage, current });
}

static void add_power_or_energy_rail(struct chip *chip, const struct sensor *source)
{
	const struct sensors *sensors = &chip->sensors;
	bool is_power = source->quantity == POWER;
	const struct sensor *other =
		sensors_find_on_same_rail(sensors, source, is_power ? ENERGY : POWER);
	struct rail_sensors rail = { source, is_power ? source : other };

	/* The counter is preferred to the power, unless the counter is disabled. */
	if (other && (is_power ? !other->disabled : source->disabled))
		return;
	rail.current = sensors_find_on_same_rail(sensors, source, CURRENT)
			       ?: sensors_find_on_same_rail(sensors, other, CURRENT);
	rail.voltage =
		sensors_find_on_same_rail(sensors, source->rule ? source : rail.current, VOLTAGE);
	add_rail(chip, &rail);
}

static void offer_sensor_for_pairing(const struct chip *chip, const struct sensor *sensor)
{
	struct pair_input input = {
		.is_current = sensor->quantity == CURRENT,
		.id = sensor->id,
		.label = sensor->label,
		.term = sensor->term,
		.unit = driver_or_rule_has_flag(chip, sensor, MICROVOLTS) ? 1e-6 : 1e-3,
		.update_ns = chip->meter->update_ns,
	};

	pair_inputs_add(&chip->inventory->pair_inputs, chip->device, &input);
}

/* Channels with no label of their own take the device's label. */
static void label_channels_from_device(struct meter *meter, const char *device_label)
{
	FOR_EACH(channel, meter->channels, device_label ? meter->channel_count : 0) {
		AUTO_FREE char *with_id = xasprintf("%s.%s", device_label, channel->id);

		if (!channel->label)
			channel->label = meter_strdup(
				meter, meter->channel_count == 1 ? device_label : with_id);
	}
}

bool chip_match_driver(struct chip *chip, const struct driver *table)
{
	const struct driver *driver = driver_find(table, chip->device, &chip->sensors);

	chip->driver = driver;
	if (driver->use == USE_NONE && (chip->sensors.count || driver->flags & ALWAYS_LISTED))
		inventory_skip(chip->inventory, chip->device, NULL, "%s", driver->measures);
	assign_rules_to_sensors(driver->rules, chip->device, &chip->sensors);
	/* Chips with only fans or thermometers are not listed, as they would clutter the list. */
	return driver->use != USE_NONE && chip->sensors.count;
}

void chip_add_rails(struct chip *chip)
{
	const struct sensors *sensors = &chip->sensors;

	if (chip->driver->flags & READ_WAKES)
		formula_meter_avoid_reads_while_suspended(chip->meter, chip->device,
							  "device/power/runtime_status");
	if (chip->driver->flags & NEEDS_GAIN)
		chip->meter->warning = "its driver reports a share of full scale, not watts; set "
				       "the rail's gain in the configuration";
	if (sensors->count_of[VOLTAGE] == sensors->count)
		inventory_skip(chip->inventory, chip->device, NULL,
			       "it measures voltage but no current");
	FOR_EACH(sensor, sensors->all, sensors->count) {
		enum use use = how_to_use_sensor(chip, sensor);

		if (sensor->quantity > POWER && use != USE_NONE)
			offer_sensor_for_pairing(chip, sensor);
		if (sensor->quantity == VOLTAGE || use == USE_DUPLICATE)
			continue;
		if (use == USE_NONE)
			inventory_skip(chip->inventory, chip->device, sensor->id, "%s",
				       description_of(chip, sensor));
		else if (use == USE_UNPAIRED)
			skip_unpaired_current(chip, sensor, description_of(chip, sensor));
		else if (sensor->quantity == CURRENT)
			add_voltage_current_rail(chip, sensor);
		else
			add_power_or_energy_rail(chip, sensor);
	}
	label_channels_from_device(chip->meter, device_read_text(chip->device, "label"));
}

void chip_done(struct chip *chip)
{
	free(chip->sensors.all);
	free(chip->formulas);
}
