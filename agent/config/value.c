// SPDX-License-Identifier: Apache-2.0
#include "agent/config/value.h"

#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "agent/energy/rail_spec.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"
#include "proto/traced/address.h"

struct unit {
	const char *suffix;
	double factor;
};

/* Gives NAN unless the text is a decimal number with one of the units. */
static double scaled(const char *text, const struct unit *units, size_t count)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || strspn(text, " +-.0123456789eE") < (size_t)(end - text) ||
	    !isfinite(number))
		return NAN;
	end += strspn(end, " \t");
	FOR_EACH(unit, units, count)
		if (strcasecmp(end, unit->suffix) == 0)
			return number * unit->factor;
	return NAN;
}

const char *value_rate(const char *text, void *value)
{
	static const struct unit units[] = { { "", 1 }, { "Hz", 1 }, { "k", 1e3 }, { "kHz", 1e3 } };
	double hz = scaled(text, units, COUNT_OF(units));

	if (isnan(hz))
		return "write a rate in hertz, such as 100, 0.5 or 2kHz";
	if (hz < MIN_RATE_HZ || hz > MAX_RATE_HZ)
		return "the rate must be from 0.01 to 20000 Hz";
	*(double *)value = hz;
	return NULL;
}

const char *value_watts(const char *text, void *value)
{
	static const struct unit units[] = {
		{ "", 1 },	{ "W", 1 },	{ "kW", 1e3 },
		{ "mW", 1e-3 }, { "uW", 1e-6 }, { "µW", 1e-6 },
	};
	double watts = scaled(text, units, COUNT_OF(units));

	if (!(fabs(watts) <= 1e6))
		return "write a power of up to 1000 kW, such as 2.5W, 30mW or 200uW";
	if (strstr(text, "MW"))
		log_warning("%s is taken for milliwatts, since letter case is ignored; write mW, "
			    "or kW for a large power",
			    text);
	*(double *)value = watts;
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
	double gain = scaled(text, &(struct unit){ "", 1 }, 1);

	if (!(fabs(gain) >= 1e-9 && fabs(gain) <= 1e9))
		return "write a factor other than 0, with a decimal point, such as 1.02 or 1000";
	*(double *)value = gain;
	return NULL;
}

const char *value_percent(const char *text, void *value)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || (*end && !text_equal(end, "%")) || !(percent >= 0 && percent <= 1e6))
		return "write a percentage of 0 or more, such as 5 or 2.5%";
	*(double *)value = percent;
	return NULL;
}

const char *value_shunt(const char *text, void *value)
{
	static const struct unit units[] = {
		{ "Ohm", 1 },	  { "Ohms", 1 },     { "Ω", 1 },     { "R", 1 },
		{ "mOhm", 1e-3 }, { "mOhms", 1e-3 }, { "mΩ", 1e-3 }, { "mR", 1e-3 },
		{ "uOhm", 1e-6 }, { "µOhm", 1e-6 },  { "µΩ", 1e-6 }, { "kOhm", 1e3 },
		{ "kΩ", 1e3 },
	};
	double ohms = scaled(text, units, COUNT_OF(units));

	/* Drivers take ohms or microohms, and people say milliohms, so a bare number is no use. */
	if (!(ohms >= 1e-6 && ohms <= 1e5))
		return "write a resistance with its unit, such as 10mOhm, 0.5Ohm or 200uOhm";
	*(double *)value = ohms;
	return NULL;
}

const char *value_averaging(const char *text, void *value)
{
	int64_t count = 0;

	if (value_count(text, &count))
		return "write how many conversions make a value, such as 1, 16 or 1024";
	*(double *)value = (double)count;
	return NULL;
}

const char *value_conversion_time(const char *text, void *value)
{
	static const struct unit units[] = {
		{ "s", 1 }, { "ms", 1e-3 }, { "us", 1e-6 }, { "µs", 1e-6 }
	};
	double seconds = scaled(text, units, COUNT_OF(units));

	if (!(seconds >= 1e-6 && seconds <= 10))
		return "write a time from 1us to 10s with its unit, such as 140us or 1.1ms";
	*(double *)value = seconds;
	return NULL;
}

const char *value_scan_rate(const char *text, void *value)
{
	static const struct unit units[] = { { "", 1 },	     { "Hz", 1 },  { "k", 1e3 },
					     { "kHz", 1e3 }, { "M", 1e6 }, { "MHz", 1e6 } };
	double hz = scaled(text, units, COUNT_OF(units));

	if (!(hz >= 10 && hz <= MAX_SIM_SCAN_HZ))
		return "write a rate from 10 Hz to 2MHz, such as 5000, 250k or 1MHz";
	*(double *)value = hz;
	return NULL;
}

const char *value_cpu(const char *text, void *value)
{
	double number = scaled(text, &(struct unit){ "", 1 }, 1);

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

const char *value_duration(const char *text, void *value)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "ms", 1e6 },	{ "s", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 },
	};
	double ns = scaled(text, units, COUNT_OF(units));

	if (!(ns >= 1e6 && ns <= 1e18))
		return "write a duration of at least 1ms, such as 500ms, 3s, 1.5m or 2h";
	*(int64_t *)value = llround(ns);
	return NULL;
}

const char *value_offset(const char *text, void *value)
{
	if (!text_equal(text, "0") && !text_equal(text, "0s") && !text_equal(text, "0ms"))
		return value_duration(text, value);
	*(int64_t *)value = 0;
	return NULL;
}

const char *value_long_duration(const char *text, void *value)
{
	int64_t ns = 0;

	if (value_duration(text, &ns) || ns < NS_PER_S)
		return "write a duration of at least 1s, such as 15s, 1.5m or 2h";
	*(int64_t *)value = ns;
	return NULL;
}

const char *value_size(const char *text, void *value)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "K", 0x1p10 },   { "KB", 0x1p10 },	{ "KiB", 0x1p10 },
		{ "M", 0x1p20 },  { "MB", 0x1p20 },  { "MiB", 0x1p20 }, { "G", 0x1p30 },
		{ "GB", 0x1p30 }, { "GiB", 0x1p30 },
	};
	double bytes = scaled(text, units, COUNT_OF(units));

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
	double count = scaled(text, &(struct unit){ "", 1 }, 1);

	if (!(count >= 1 && count <= 10000) || count != floor(count))
		return "write a whole number from 1 to 10000";
	*(int64_t *)value = (int64_t)count;
	return NULL;
}

const char *value_switch(const char *text, void *value)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*(bool *)value = i % 2;
			return NULL;
		}
	}
	return "write yes or no";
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
	static const struct unit units[] = { { "V", 1 }, { "mV", 1e-3 }, { "kV", 1e3 } };
	struct voltage_choice *choice = value;
	double volts = scaled(text, units, COUNT_OF(units));
	const char *after_number = text + strspn(text, " +-.,0123456789");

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
