// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/pair_meter.h"

#include "hal/sysfs/term_reader.h"

/* The voltage or the current of a pair. If its reader is closed, `last` is a fixed value. */
struct input_reader {
	struct term_reader reader;
	struct attribute runtime_status, battery_status;
	double unit, last;
};

struct pair_meter {
	struct meter meter;
	struct input_reader current, voltage;
	bool lacks_scale;
};

static int read_input(struct input_reader *side, int64_t now)
{
	if (!attribute_is_open(&side->reader.value_file))
		return 0;

	int error = term_reader_read(&side->reader, now);

	side->last = side->reader.scaled * side->unit;
	return error;
}

static int pair_check_awake_and_scaled(struct meter *meter, int64_t now)
{
	const struct pair_meter *self = (struct pair_meter *)meter;
	int asleep = attribute_starts_with(&self->current.runtime_status, "suspend")
			     ?: attribute_starts_with(&self->voltage.runtime_status, "suspend");

	if (self->lacks_scale && (meter->gain == 0 || meter->gain == 1))
		meter->warning = "the driver gives no scale, so a raw count is taken for 1 mA or "
				 "1 mV; set 'gain' for this rail";
	return asleep > 0 ? -METER_ASLEEP : asleep;
}

static int pair_read(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	struct pair_meter *self = (struct pair_meter *)meter;
	int discharging = attribute_starts_with(&self->current.battery_status, "Discharging");
	int error = discharging < 0 ? discharging : read_input(&self->current, now);

	error = error ?: read_input(&self->voltage, now);
	if (error)
		return error;
	/* Some drivers report a discharging current with the sign of a charging one. */
	if (discharging)
		self->current.last = fabs(self->current.last);
	return reading_set(reading, self->current.last * self->voltage.last * 1e9);
}

static struct volts_amps pair_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	const struct pair_meter *self = (struct pair_meter *)meter;

	return (struct volts_amps){ (float)self->voltage.last, (float)self->current.last };
}

static void close_input(struct input_reader *side)
{
	term_reader_close(&side->reader);
	attribute_close(&side->runtime_status);
	attribute_close(&side->battery_status);
}

static void pair_done(struct meter *meter)
{
	close_input(&((struct pair_meter *)meter)->current);
	close_input(&((struct pair_meter *)meter)->voltage);
}

static bool open_input(struct input_reader *side, const struct pair_input *input,
		       struct inventory *inventory)
{
	const struct controls *controls = input->controls;
	const char *name;

	/* The ABI's sign for a battery is negative while it discharges. */
	side->unit = input->is_battery ? -input->unit : input->unit;
	if (!controls)
		return true;
	/* A chip without runtime power management has no such file. */
	(void)controls_open(controls, input->runtime_status, &side->runtime_status);

	int error = term_reader_open(&side->reader, controls, &input->term, &name);

	if (!error) {
		name = input->battery_status;
		error = controls_open(controls, name, &side->battery_status);
	}
	if (error)
		inventory_skip_unopened(inventory, &(struct device){ .path = input->path }, name,
					error);
	return !error;
}

void pair_meter_add(struct inventory *inventory, const struct pair *pair)
{
	static const struct meter_ops ops = { pair_check_awake_and_scaled, pair_read, pair_done,
					      pair_read_volts_amps };
	const struct pair_input *current = pair->current, *voltage = pair->voltage;
	AUTO_FREE char *fixed = xasprintf("%.9g V", pair->fixed_volts);
	AUTO_FREE char *other = voltage ? xasprintf("%s/%s", voltage->path, voltage->id) : NULL;
	/* A meter is reopened when its path changes, so the path names both inputs. */
	AUTO_FREE char *path = xasprintf("%s/%s * %s", current->path, current->id, other ?: fixed);
	AUTO_FREE char *measures =
		xasprintf("%s times %s%s", current->name, voltage ? "" : "an assumed ",
			  voltage ? voltage->name : fixed);
	struct device device = {
		.chip = pair->name,
		.path = path,
		.bus = current->bus || !voltage ? current->bus : voltage->bus,
	};
	struct pair_meter *self = meter_new(sizeof(*self), &ops, PAIR_BACKEND, &device);
	struct channel channel = {
		.id = "power",
		.label = pair->name,
		.subsystem = current->chip,
		.scope = current->is_supply ? SCOPE_SUPPLY : SCOPE_BOARD,
		.measures = measures,
		.method = METHOD_VOLTAGE_CURRENT,
		.may_overlap = pair->may_overlap || current->is_supply,
	};

	self->meter.update_ns = current->update_ns;
	self->meter.remote = current->is_remote;
	self->voltage.last = pair->fixed_volts;
	self->lacks_scale =
		term_lacks_scale(&current->term) || (voltage && term_lacks_scale(&voltage->term));
	if (open_input(&self->current, current, inventory) &&
	    (!voltage || open_input(&self->voltage, voltage, inventory)))
		meter_add_channel(&self->meter, &channel);
	inventory_add(inventory, &self->meter);
}
