// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/formula.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

/* Someone may set a gain or a shunt at any time, but it is too rare to check at every read. */
#define SCALE_LIFE_NS NS_PER_S
#define DIRECTION_LIFE_NS (100 * NS_PER_MS)
#define MAX_READING 9e18
#define MAX_ERRNO 134
/* Below any CPU or GPU that is awake, and above one whose watts are given as milliwatts. */
#define MIN_AWAKE_NW 0.25e9

struct factor {
	struct attribute value, offset_file, scale_file;
	double offset, scale;
	/* What the last read made of all three. */
	double scaled;
};

/* A voltage or a current. It is opened only once it is wanted, as descriptors are dear. */
struct level {
	struct term term;
	struct factor factor;
	/* The factor of the rail's power that it is, or -1. */
	int twin;
	int64_t scale_expiry_ns;
};

struct input {
	struct factor factors[2];
	double unit, unknown;
	bool is_counter;
	enum first_check check;
	int64_t scale_expiry_ns;
	struct attribute direction_current;
	/* The direction, and the magnitude for which it was read. */
	double direction, magnitude;
	int64_t direction_expiry_ns;
	struct level volts, amps;
	double level_unit;
};

struct formula_meter {
	struct meter meter;
	struct attribute runtime_status;
	struct input *inputs;
	size_t input_count;
};

static int read_optional(const struct attribute *attribute, double *number)
{
	return attribute_is_open(attribute) ? attribute_read_number(attribute, number) : 0;
}

static int read_factor(struct factor *factor, bool rescale, double *value)
{
	int error = attribute_read_number(&factor->value, value);

	if (!error && rescale)
		error = read_optional(&factor->offset_file, &factor->offset)
				?: read_optional(&factor->scale_file, &factor->scale);
	if (!error)
		factor->scaled = (*value + factor->offset) * factor->scale;
	return error;
}

bool is_error_code(double value)
{
	return fabs(value) >= INT32_MAX &&
	       (value == INT32_MAX || value == INT32_MIN ||
		(value <= UINT32_MAX && value > UINT32_MAX - MAX_ERRNO));
}

static int read_product(struct input *input, int64_t now, double *product)
{
	bool rescale = now >= input->scale_expiry_ns;

	*product = 1;
	FOR_EACH(factor, input->factors, 1 + attribute_is_open(&input->factors[1].value)) {
		double value;
		int error = read_factor(factor, rescale, &value);

		if (error)
			return error;
		if (input->unknown && value == input->unknown)
			return -METER_NO_DATA;
		if (!input->is_counter && is_error_code(value))
			return -METER_GARBAGE;
		*product *= factor->scaled;
	}
	if (rescale)
		input->scale_expiry_ns = now + SCALE_LIFE_NS;
	return 0;
}

/* An unchanged power is almost surely the same conversion, which saves a transfer on the bus. */
static int direct_by_current(struct input *input, int64_t now, double *power)
{
	if (*power != input->magnitude || now >= input->direction_expiry_ns) {
		int error = attribute_read_number(&input->direction_current, &input->direction);

		if (error)
			return error;
		input->magnitude = *power;
		input->direction_expiry_ns = now + DIRECTION_LIFE_NS;
	}
	*power = input->direction < 0 ? -fabs(*power) : *power;
	return 0;
}

static int check_mains(struct meter *meter, struct input *input)
{
	if (input->factors[0].scaled > MAINS_MILLIVOLTS)
		meter->warning = "its chip reads over 75 V; if that is AC, volts times amps is not "
				 "power, and may be far too high";
	input->check = CHECK_NONE;
	return 0;
}

/* Once it has shown a real power, a low one may just be rounded down. */
static int check_never_off(struct meter *meter, struct input *input, double nw)
{
	if (fabs(nw) * fmaxf(fabsf(meter->gain), 1) >= MIN_AWAKE_NW) {
		meter->warning = NULL;
		input->check = CHECK_NONE;
		return 0;
	}
	meter->warning =
		nw ? "it reads under 0.25 W, which is too little to be true; if its driver "
		     "gives mW for W, set gain = 1000 for this rail"
		   : "it reads 0 W, which cannot be true, so its meter does not work";
	return -METER_NO_DATA;
}

/* Flat, for the reason given at attribute_read(). */
__attribute__((flatten)) static int formula_read(struct meter *meter, size_t channel, int64_t now,
						 struct reading *reading)
{
	struct input *input = &((struct formula_meter *)meter)->inputs[channel];
	double value = 0;
	int error = read_product(input, now, &value);

	if (!error && attribute_is_open(&input->direction_current))
		error = direct_by_current(input, now, &value);
	if (error)
		return error;
	value *= input->unit;
	if (input->check)
		error = input->check == CHECK_MAINS ? check_mains(meter, input)
						    : check_never_off(meter, input, value);
	if (error)
		return error;
	if (!(fabs(value) < MAX_READING))
		return -METER_GARBAGE;
	*reading = (struct reading){ .value = (int64_t)(value + copysign(0.5, value)) };
	/* A new scale applies to all that a counter has counted, which makes it a new counter. */
	memcpy(&reading->epoch, &input->factors[0].scale, sizeof(reading->epoch));
	return 0;
}

static int formula_refresh(struct meter *meter, int64_t now)
{
	const struct attribute *guard = &((struct formula_meter *)meter)->runtime_status;
	char status[32];

	if (!attribute_is_open(guard))
		return 0;

	int error = attribute_read(guard, status, sizeof(status));

	return error ?: text_after(status, "suspend") ? -METER_ASLEEP : 0;
}

static void factor_done(struct factor *factor)
{
	attribute_close(&factor->value);
	attribute_close(&factor->offset_file);
	attribute_close(&factor->scale_file);
}

static int open_optional(const struct meter *meter, const char *name, struct attribute *attribute)
{
	return name ? meter->controls->ops->open(meter->controls, name, attribute) : 0;
}

static bool open_level(const struct meter *meter, struct level *level)
{
	struct factor *factor = &level->factor;

	if (level->term.value && !attribute_is_open(&factor->value) &&
	    (open_optional(meter, level->term.value, &factor->value) ||
	     open_optional(meter, level->term.offset, &factor->offset_file) ||
	     open_optional(meter, level->term.scale, &factor->scale_file))) {
		factor_done(factor);
		level->term.value = NULL;
	}
	return level->term.value;
}

static float read_level(const struct meter *meter, const struct input *input, struct level *level,
			int64_t now)
{
	bool rescale = now >= level->scale_expiry_ns;
	double value;

	if (level->twin >= 0)
		return (float)(input->factors[level->twin].scaled * input->level_unit);
	if (!open_level(meter, level) || read_factor(&level->factor, rescale, &value))
		return NAN;
	if (rescale)
		level->scale_expiry_ns = now + SCALE_LIFE_NS;
	return (float)(level->factor.scaled * input->level_unit);
}

static struct volts_amps formula_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	struct input *input = &((struct formula_meter *)meter)->inputs[channel];

	return (struct volts_amps){ read_level(meter, input, &input->volts, now),
				    read_level(meter, input, &input->amps, now) };
}

static void input_done(struct input *input)
{
	FOR_EACH(factor, input->factors, COUNT_OF(input->factors))
		factor_done(factor);
	factor_done(&input->volts.factor);
	factor_done(&input->amps.factor);
	attribute_close(&input->direction_current);
}

static void formula_done(struct meter *meter)
{
	struct formula_meter *self = (struct formula_meter *)meter;

	FOR_EACH(input, self->inputs, self->input_count)
		input_done(input);
	free(self->inputs);
	attribute_close(&self->runtime_status);
}

struct meter *formula_meter_new(const char *backend, const struct device *device)
{
	static const struct meter_ops ops = { formula_refresh, formula_read, formula_done,
					      formula_read_volts_amps };

	return meter_new(sizeof(struct formula_meter), &ops, backend, device);
}

void formula_meter_guard(struct meter *meter, const struct device *device, const char *status)
{
	/* A kernel without runtime power management has no such file, and nothing sleeps there. */
	(void)device_open(device, status, &((struct formula_meter *)meter)->runtime_status);
}

struct term term_keep(const struct term *term, struct meter *meter)
{
	return (struct term){ meter_keep(meter, term->value), meter_keep(meter, term->offset),
			      meter_keep(meter, term->scale) };
}

static struct level level_of(struct meter *meter, const struct formula *formula,
			     const struct term *term)
{
	struct level level = { term_keep(term, meter), { .scale = 1 }, -1 };

	for (int i = 0; i < (int)COUNT_OF(formula->terms); i++)
		if (text_equal(formula->terms[i].value, term->value))
			level.twin = i;
	return level;
}

bool formula_meter_add(struct meter *meter, struct inventory *inventory,
		       const struct device *device, const struct channel *channel,
		       const struct formula *formula)
{
	struct formula_meter *self = (struct formula_meter *)meter;
	struct input input = {
		.factors = { { .scale = 1 }, { .scale = 1 } },
		.unit = formula->unit,
		.unknown = formula->unknown,
		.is_counter = channel->method == METHOD_COUNTER,
		.check = formula->check,
		.volts = level_of(meter, formula, &formula->volts),
		.amps = level_of(meter, formula, &formula->amps),
		.level_unit = formula->level_unit,
	};
	const struct {
		const char *name;
		struct attribute *attribute;
	} files[] = {
		{ formula->terms[0].value, &input.factors[0].value },
		{ formula->terms[0].offset, &input.factors[0].offset_file },
		{ formula->terms[0].scale, &input.factors[0].scale_file },
		{ formula->terms[1].value, &input.factors[1].value },
		{ formula->terms[1].offset, &input.factors[1].offset_file },
		{ formula->terms[1].scale, &input.factors[1].scale_file },
		{ formula->direction_current, &input.direction_current },
	};

	FOR_EACH(file, files, COUNT_OF(files)) {
		int error = open_optional(meter, file->name, file->attribute);

		if (error) {
			inventory_skip_unopened(inventory, device, file->name,
						device_note_error(device, error));
			input_done(&input);
			return false;
		}
	}
	APPEND(self->inputs, self->input_count) = input;
	meter_add_channel(meter, channel);
	return true;
}
