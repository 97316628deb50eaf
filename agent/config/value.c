// SPDX-License-Identifier: Apache-2.0
#include "agent/config/value.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>

#include "agent/energy/rail_spec.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"
#include "hal/units.h"
#include "proto/traced/address.h"

#define LONGEST_NS INT64_C(1000000000000000000)
/* The limit for a time that may be negative. It allows nanoseconds since 1970. */
#define MAX_SIGNED_NS ((INT64_C(1) << 61) - 1)

/* Each of these returns false, and stores nothing, unless the text is valid and within range. */
static bool parse_amount_in_range(const char *text, enum quantity quantity, double least,
				  double most, double *value)
{
	double amount = amount_parse(text, quantity);

	if (!(amount >= least && amount <= most))
		return false;
	*value = amount;
	return true;
}

static bool parse_time_in_range(const char *text, int64_t least_ns, int64_t most_ns, int64_t *value)
{
	int64_t ns;

	if (!amount_parse_ns(text, &ns) || ns < least_ns || ns > most_ns)
		return false;
	*value = ns;
	return true;
}

static bool is_bare_number(const char *text)
{
	return !isnan(amount_parse(text, QUANTITY_NONE));
}

const char *value_rate(const char *text, void *value)
{
	if (isnan(amount_parse(text, QUANTITY_RATE)))
		return "write a rate in hertz, such as 100, 0.5 or 2kHz";
	return parse_amount_in_range(text, QUANTITY_RATE, MIN_RATE_HZ, MAX_RATE_HZ, value)
		       ? NULL
		       : "the rate must be from 0.01 to 20000 Hz";
}

const char *value_scan_rate(const char *text, void *value)
{
	AUTO_FREE char *copy = xstrdup(text);

	/* No buffer runs at millihertz, so here 1mhz is a megahertz. */
	for (char *c = copy; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return parse_amount_in_range(copy, QUANTITY_RATE, 10, MAX_SIM_SCAN_HZ, value)
		       ? NULL
		       : "write a rate from 10 Hz to 2MHz, such as 5000, 250k or 1MHz";
}

const char *value_watts(const char *text, void *value)
{
	if (!parse_amount_in_range(text, QUANTITY_POWER, -1e6, 1e6, value))
		return "write a power of up to 1000 kW, such as 2.5W, 30mW or 200uW";
	if (strstr(text, "MW"))
		log_warning("%s is read as milliwatts, since letter case is ignored; write mW, "
			    "or kW for a large power",
			    text);
	return NULL;
}

const char *value_positive_watts(const char *text, void *value)
{
	double watts = 0;
	const char *problem = value_watts(text, &watts);

	if (problem || watts <= 0)
		return problem ?: "the power must be above 0 W";
	*(double *)value = watts;
	return NULL;
}

const char *value_gain(const char *text, void *value)
{
	double gain = amount_parse(text, QUANTITY_NONE);

	if (!(fabs(gain) >= 1e-9 && fabs(gain) <= 1e9))
		return "write a factor other than 0, with a decimal point, such as 1.02 or 1000";
	*(double *)value = gain;
	return NULL;
}

const char *value_percent(const char *text, void *value)
{
	return parse_amount_in_range(text, QUANTITY_PERCENT, 0, 1e6, value)
		       ? NULL
		       : "write a percentage of 0 or more, such as 5 or 2.5%";
}

const char *value_drift(const char *text, void *value)
{
	if (!parse_amount_in_range(text, QUANTITY_PPM, 0, 1e5, value))
		return "write parts per million, from 0 to 100000";
	*(double *)value /= 1e6;
	return NULL;
}

const char *value_shunt(const char *text, void *value)
{
	/* Drivers use ohms or microohms and people say milliohms, so a bare number is ambiguous. */
	if (is_bare_number(text) ||
	    !parse_amount_in_range(text, QUANTITY_RESISTANCE, 1e-6, 1e5, value))
		return "write a resistance with its unit, such as 10mOhm, 0.5Ohm or 200uOhm";
	return NULL;
}

const char *value_averaging(const char *text, void *value)
{
	int64_t count = 0;

	if (value_count(text, &count))
		return "write how many conversions to average, such as 1, 16 or 1024";
	*(double *)value = (double)count;
	return NULL;
}

const char *value_conversion_time(const char *text, void *value)
{
	if (is_bare_number(text) || !parse_amount_in_range(text, QUANTITY_TIME, 1e-6, 10, value))
		return "write a time from 1us to 10s with its unit, such as 140us or 1.1ms";
	return NULL;
}

const char *value_cpu(const char *text, void *value)
{
	double number = amount_parse(text, QUANTITY_NONE);

	if (!(number >= 0 && number < CPU_SETSIZE) || number != floor(number))
		return "write the number of one CPU, counting from 0";
	*(int *)value = (int)number;
	return NULL;
}

const char *value_trigger(const char *text, void *value)
{
	if (!*text || strlen(text) >= SETTING_TEXT_MAX)
		return "write the name of an IIO trigger, of up to 63 bytes; iio_info lists them";
	memcpy(value, text, strlen(text) + 1);
	return NULL;
}

const char *value_signed_time(const char *text, void *value)
{
	return parse_time_in_range(text, -MAX_SIGNED_NS, MAX_SIGNED_NS, value)
		       ? NULL
		       : "write a time with a decimal point, such as 8123.4s, -2.5s, 20ms or 150us";
}

const char *value_short_duration(const char *text, void *value)
{
	return parse_time_in_range(text, 1, LONGEST_NS, value)
		       ? NULL
		       : "write a duration, such as 100us, 20ms, 3s or 1.5m";
}

const char *value_duration(const char *text, void *value)
{
	return parse_time_in_range(text, NS_PER_MS, LONGEST_NS, value)
		       ? NULL
		       : "write a duration of at least 1ms, such as 500ms, 3s, 1.5m or 2h";
}

const char *value_long_duration(const char *text, void *value)
{
	return parse_time_in_range(text, NS_PER_S, LONGEST_NS, value)
		       ? NULL
		       : "write a duration of at least 1s, such as 15s, 1.5m or 2h";
}

const char *value_offset(const char *text, void *value)
{
	return parse_time_in_range(text, 0, 0, value) ? NULL : value_short_duration(text, value);
}

const char *value_size(const char *text, void *value)
{
	double bytes = amount_parse(text, QUANTITY_SIZE);

	if (!(bytes >= 1 && bytes <= 1e18))
		return "write a size above 0, such as 256K, 8M or 1G";
	*(int64_t *)value = llround(bytes);
	return NULL;
}

const char *value_flight_size(const char *text, void *value)
{
	int64_t bytes = 0;
	bool on = true;

	value_switch(text, &on);
	if (on &&
	    (value_size(text, &bytes) || bytes < MIN_FLIGHT_BYTES || bytes > MAX_FLIGHT_BYTES))
		return "write a size from 64K to 256M, or off";
	*(int64_t *)value = bytes;
	return NULL;
}

const char *value_count(const char *text, void *value)
{
	double count = amount_parse(text, QUANTITY_NONE);

	if (!(count >= 1 && count <= 10000) || count != floor(count))
		return "write a whole number from 1 to 10000";
	*(int64_t *)value = (int64_t)count;
	return NULL;
}

const char *value_switch(const char *text, void *value)
{
	if (!text_is_one_of(text, "yes on true 1 no off false 0"))
		return "write yes or no";
	*(bool *)value = text_is_one_of(text, "yes on true 1");
	return NULL;
}

const char *value_text(const char *text, void *value)
{
	if (!*text)
		return "it must not be empty";
	free(*(char **)value);
	*(char **)value = xstrdup(text);
	return NULL;
}

const char *value_name(const char *text, void *value)
{
	if (!text_is_utf8(text))
		return "it is not UTF-8; save the file in that encoding";
	if (text_equal(strrchr(text, '.'), REVERSE_SUFFIX))
		return "that ending is kept for reverse flow; choose another";
	return strlen(text) > MAX_NAME_BYTES ? "a name has at most 200 bytes; shorten it"
					     : value_text(text, value);
}

const char *value_voltage(const char *text, void *value)
{
	struct voltage_choice *choice = value;
	const char *after_number = text + strspn(text, " +-.,0123456789");
	const char *unit = text + strspn(text, " \t+-.,0123456789eE");
	/* Other spellings, such as 5VDC, may well be a channel's label. */
	double volts = text_is_one_of(unit, "V mV kV") ? amount_parse(text, QUANTITY_VOLTAGE) : NAN;

	if (fabs(volts) >= 1e-6 && fabs(volts) <= 1e6) {
		choice->fixed_volts = volts;
		return NULL;
	}
	if (!isnan(volts) || !*after_number || strcasecmp(after_number, "V") == 0)
		return "write a channel's name, or a voltage other than 0 with a decimal point and "
		       "its unit, such as 3.3V or 900mV";
	return value_text(text, &choice->channel);
}

const char *value_patterns(const char *text, void *value)
{
	if (!text[strspn(text, ", \t")])
		return "write names or patterns with commas between, such as cpu*,gpu";
	return value_text(text, value);
}

const char *value_address(const char *text, void *value)
{
	struct address address;

	if (address_parse(text, &address) < 0)
		return "write " ADDRESS_FORMS ", in at most 107 bytes";
	return value_text(text, value);
}

void value_done(value_parser *parse, void *value)
{
	if (parse == value_voltage)
		free(((struct voltage_choice *)value)->channel);
	else if (parse == value_text || parse == value_name || parse == value_patterns ||
		 parse == value_address)
		free(*(char **)value);
}
