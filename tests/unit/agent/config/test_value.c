// SPDX-License-Identifier: Apache-2.0
#include "agent/config/value.h"
#include "base/alloc.h"
#include "tests/unit/unit.h"

static void test_every_time_has_the_same_spellings(void **state)
{
	static value_parser *const parsers[] = { value_duration, value_short_duration, value_offset,
						 value_signed_time };
	static const struct {
		const char *text;
		int64_t ns;
	} cases[] = {
		{ "1500us", 1500000 },	      { "1500 µs", 1500000 },  { "2000000ns", 2000000 },
		{ "1.5MS", 1500000 },	      { " 2 ", 2000000000 },   { "3 seconds", 3000000000 },
		{ "1.5m", 90000000000 },      { "1min", 60000000000 }, { "1e-3", 1000000 },
		{ "2 hours", 7200000000000 },
	};
	static const char *const bad[] = { "", "s", "1,5s", "1,500s", "5W", "nan", "1e30" };

	FOR_EACH(parse, parsers, COUNT_OF(parsers)) {
		int64_t ns;

		FOR_EACH(each, cases, COUNT_OF(cases)) {
			assert_null((*parse)(each->text, &ns));
			assert_int_equal(ns, each->ns);
		}
		ns = 7;
		FOR_EACH(text, bad, COUNT_OF(bad))
			assert_non_null((*parse)(*text, &ns));
		assert_int_equal(ns, 7);
	}
}

static void test_unix_time_keeps_its_nanoseconds(void **state)
{
	int64_t ns;

	assert_null(value_signed_time("-1700000000.123456789s", &ns));
	assert_int_equal(ns, -1700000000123456789);
}

static void test_amounts(void **state)
{
	/* A value of 0 means that the text is refused. */
	static const struct {
		value_parser *parse;
		const char *text;
		double value;
	} cases[] = {
		{ value_rate, "2k", 2000 },
		{ value_rate, "0.01MHz", 10000 },
		{ value_rate, "0.01mHz", 0 },
		{ value_scan_rate, "1mhz", 1e6 },
		{ value_watts, "30 milliwatts", 0.03 },
		{ value_watts, "30MW", 0.03 },
		{ value_watts, "3V", 0 },
		{ value_shunt, "10MOHM", 0.01 },
		{ value_shunt, "200µΩ", 0.0002 },
		{ value_shunt, "0.1", 0 },
		{ value_conversion_time, "140000ns", 0.00014 },
		{ value_conversion_time, "1", 0 },
		{ value_percent, "2.5 %", 2.5 },
		{ value_drift, "50 ppm", 50e-6 },
		{ value_gain, "2W", 0 },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		double value = 0;
		const char *problem = each->parse(each->text, &value);

		if (value != each->value || !problem != (value != 0))
			fail_msg("'%s' was read as %g", each->text, value);
	}
}

static void test_label_that_looks_like_a_voltage_stays_a_channel(void **state)
{
	struct voltage_choice fixed = {}, named = {};

	assert_null(value_voltage("900 mV", &fixed));
	assert_true(fixed.fixed_volts == 0.9 && !fixed.channel);
	assert_null(value_voltage("5VDC", &named));
	assert_string_equal(named.channel, "5VDC");
	value_done(value_voltage, &named);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_time_has_the_same_spellings),
		cmocka_unit_test(test_unix_time_keeps_its_nanoseconds),
		cmocka_unit_test(test_amounts),
		cmocka_unit_test(test_label_that_looks_like_a_voltage_stays_a_channel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
