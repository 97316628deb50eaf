// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/formula_meter.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/sysfs/term_reader.h"

#define SIGN_REREAD_NS (100 * NS_PER_MS)
#define VOLTAGE_REREAD_NS NS_PER_S
#define MAX_ERRNO 134
/* 0.25 W: less than any running CPU or GPU, but more than one reported 1000 times too low. */
#define MIN_PLAUSIBLE_NW 0.25e9

/* A rail's voltage or current. To save file descriptors, it is opened only when first needed. */
struct lazily_opened_term {
	struct term term;
	struct term_reader reader;
	/* The index of the same term in `factors`, whose value may then be reused, or -1. */
	int factor;
};

struct channel_reader {
	struct term_reader factors[2];
	double unit, unknown;
	bool is_counter, sign_from_amps;
	enum first_readings_check check;
	/* The last power before its sign was applied. */
	double magnitude;
	int64_t sample_ns, sign_expiry_ns, voltage_expiry_ns;
	struct lazily_opened_term volts, amps;
	double volts_amps_unit;
};

_Static_assert(offsetof(struct channel_reader, volts) <= METER_READ_STATE_SIZE,
	       "the fields that every read uses must be prefetched");

struct formula_meter {
	struct meter meter;
	struct attribute runtime_status;
	struct channel_reader *inputs;
	size_t input_count;
};

bool is_error_code(double value)
{
	return fabs(value) >= INT32_MAX &&
	       (value == INT32_MAX || value == INT32_MIN ||
		(value <= UINT32_MAX && value > UINT32_MAX - MAX_ERRNO));
}

/* While no current flows, the voltage is read only now and then, to notice a failed chip. */
static int read_and_multiply_factors(struct channel_reader *input, int64_t now, double *product)
{
	*product = 1;
	for (int i = attribute_is_open(&input->factors[1].value_file); i >= 0; i--) {
		if (!*product && now < input->voltage_expiry_ns)
			return 0;
		if (i == 0)
			input->voltage_expiry_ns = 0;

		struct term_reader *factor = &input->factors[i];
		int error = term_reader_read(factor, now);

		if (error)
			return error;
		if (input->unknown && factor->raw == input->unknown)
			return -METER_NO_DATA;
		if (!input->is_counter && is_error_code(factor->raw))
			return -METER_GARBAGE;
		*product *= factor->scaled;
	}
	input->voltage_expiry_ns = now + VOLTAGE_REREAD_NS;
	return 0;
}

/* Each read is a bus transfer, so the current is read only if its sign may have changed. */
static int apply_sign_of_current(const struct meter *meter, struct channel_reader *input,
				 int64_t now, double *power)
{
	if (meter->unidirectional) {
		/* A negative gain says that the shunt is wired backwards. */
		*power = copysign(*power, meter->gain);
		return 0;
	}
	if (*power && (*power != input->magnitude || now >= input->sign_expiry_ns)) {
		int error = term_reader_read(&input->amps.reader, now);

		if (error)
			return error;
		input->sign_expiry_ns = now + SIGN_REREAD_NS;
	}
	input->magnitude = *power;
	*power = input->amps.reader.scaled < 0 ? -fabs(*power) : *power;
	return 0;
}

static int warn_if_mains_voltage(struct meter *meter, struct channel_reader *input)
{
	if (input->factors[0].read_ns != input->sample_ns)
		return 0;
	if (input->factors[0].scaled > MAINS_MILLIVOLTS)
		meter->warning = "its chip reads over 75 V; if that is AC, volts times amps is not "
				 "power, and may be far too high";
	input->check = CHECK_NONE;
	return 0;
}

/* Stops checking after the first plausible power, since later low values may be due to rounding. */
static int reject_implausibly_low_power(struct meter *meter, struct channel_reader *input,
					double nw)
{
	if (fabs(nw) * fmaxf(fabsf(meter->gain), 1) >= MIN_PLAUSIBLE_NW) {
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

/* `flatten` inlines all calls, because each return after a system call is mispredicted. */
HOT __attribute__((flatten)) static int formula_read(struct meter *meter, size_t channel,
						     int64_t now, struct reading *reading)
{
	struct channel_reader *input = &((struct formula_meter *)meter)->inputs[channel];
	double value = 0;
	int error = read_and_multiply_factors(input, now, &value);

	input->sample_ns = now;
	if (!error && input->sign_from_amps)
		error = apply_sign_of_current(meter, input, now, &value);
	if (error)
		return error;
	value *= input->unit;
	if (input->check)
		error = input->check == CHECK_MAINS
				? warn_if_mains_voltage(meter, input)
				: reject_implausibly_low_power(meter, input, value);
	error = error ?: reading_set(reading, value);
	if (error)
		return error;
	/* A new scale changes the counter's whole total, so treat it as a restart. */
	memcpy(&reading->epoch, &input->factors[0].scale, sizeof(reading->epoch));
	return 0;
}

HOT static int formula_check_device_awake(struct meter *meter, int64_t now)
{
	const struct attribute *status = &((struct formula_meter *)meter)->runtime_status;
	int asleep = attribute_is_open(status) ? attribute_starts_with(status, "suspend") : 0;

	return asleep > 0 ? -METER_ASLEEP : asleep;
}

static float read_volts_or_amps(const struct meter *meter, const struct channel_reader *input,
				struct lazily_opened_term *lazy)
{
	const struct term_reader *used =
		lazy->factor >= 0 ? &input->factors[lazy->factor] : &lazy->reader;
	const char *failed;

	if (used->read_ns == input->sample_ns)
		return (float)(used->scaled * input->volts_amps_unit);
	if (lazy->term.value && !attribute_is_open(&lazy->reader.value_file) &&
	    term_reader_open(&lazy->reader, meter->controls, &lazy->term, &failed)) {
		term_reader_close(&lazy->reader);
		lazy->term.value = NULL;
	}
	if (!lazy->term.value || term_reader_read(&lazy->reader, input->sample_ns))
		return NAN;
	return (float)(lazy->reader.scaled * input->volts_amps_unit);
}

static struct volts_amps formula_read_volts_amps(struct meter *meter, size_t channel, int64_t now)
{
	struct channel_reader *input = &((struct formula_meter *)meter)->inputs[channel];

	return (struct volts_amps){ read_volts_or_amps(meter, input, &input->volts),
				    read_volts_or_amps(meter, input, &input->amps) };
}

static void channel_reader_close(struct channel_reader *input)
{
	FOR_EACH(factor, input->factors, COUNT_OF(input->factors))
		term_reader_close(factor);
	term_reader_close(&input->volts.reader);
	term_reader_close(&input->amps.reader);
}

static void formula_done(struct meter *meter)
{
	struct formula_meter *self = (struct formula_meter *)meter;

	FOR_EACH(input, self->inputs, self->input_count)
		channel_reader_close(input);
	free(self->inputs);
	attribute_close(&self->runtime_status);
}

struct meter *formula_meter_new(const char *backend, const struct device *device)
{
	static const struct meter_ops ops = { formula_check_device_awake, formula_read,
					      formula_done, formula_read_volts_amps };

	return meter_new(sizeof(struct formula_meter), &ops, backend, device);
}

void formula_meter_avoid_reads_while_suspended(struct meter *meter, const struct device *device,
					       const char *status)
{
	/* A kernel without runtime power management has no such file, and nothing sleeps there. */
	(void)device_open(device, status, &((struct formula_meter *)meter)->runtime_status);
}

static struct lazily_opened_term
make_lazily_opened_term(struct meter *meter, const struct formula *formula, const struct term *term)
{
	struct lazily_opened_term lazy = { term_copy(term, &meter->pool), .factor = -1 };

	for (int i = 0; i < (int)COUNT_OF(formula->terms); i++)
		if (text_equal(formula->terms[i].value, term->value))
			lazy.factor = i;
	return lazy;
}

bool formula_meter_add_channel(struct meter *meter, struct inventory *inventory,
			       const struct device *device, const struct channel *channel,
			       const struct formula *formula)
{
	struct formula_meter *self = (struct formula_meter *)meter;
	struct channel_reader input = {
		.unit = formula->unit,
		.unknown = formula->unknown,
		.is_counter = channel->method == METHOD_COUNTER,
		.sign_from_amps = formula->sign_from_amps,
		.check = formula->check,
		.volts = make_lazily_opened_term(meter, formula, &formula->volts),
		.amps = make_lazily_opened_term(meter, formula, &formula->amps),
		.volts_amps_unit = formula->volts_amps_unit,
	};
	const char *name;
	int error = 0;

	for (size_t i = 0; i < COUNT_OF(input.factors) && !error; i++)
		error = term_reader_open(&input.factors[i], meter->controls, &formula->terms[i],
					 &name);
	if (!error && formula->sign_from_amps)
		error = term_reader_open(&input.amps.reader, meter->controls, &formula->amps,
					 &name);
	if (error) {
		inventory_skip_unopened(inventory, device, name,
					device_note_out_of_fds(device, error));
		channel_reader_close(&input);
		return false;
	}
	APPEND(self->inputs, self->input_count) = input;
	meter->read_state = self->inputs;
	meter_add_channel(meter, channel);
	return true;
}
