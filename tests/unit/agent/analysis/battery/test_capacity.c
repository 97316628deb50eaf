// SPDX-License-Identifier: Apache-2.0
#include <math.h>

#include "agent/analysis/battery/capacity.h"
#include "base/alloc.h"
#include "tests/unit/unit.h"

static void ordinary_spellings_are_read(void **state)
{
	static const struct {
		const char *text;
		double watt_hours, volts;
	} cases[] = {
		{ "220mAh@3V", 0.66, 3 },
		{ " 220 mAh @ 3.0 V ", 0.66, 3 },
		{ "220mah@3v", 0.66, 3 },
		{ "220MAH@3V", 0.66, 3 },
		{ "0.22Ah@3000mV", 0.66, 3 },
		{ "220mAh@3", 0.66, 3 },
		{ "220mAh,3V", 0.66, 3 },
		{ "220mAh/3V", 0.66, 3 },
		{ "220 mAh at 3 volts", 0.66, 3 },
		{ "220mAhx3V", 0.66, 3 },
		{ "220 mA\u00b7h (3 V)", 0.66, 3 },
		{ "220 mA h 3V", 0.66, 3 },
		{ "3V 220mAh", 0.66, 3 },
		{ "3V3 200mAh", 0.66, 3.3 },
		{ "200mAh@3V3", 0.66, 3.3 },
		{ "2,200mAh@3.7V", 8.14, 3.7 },
		{ "2 200 mAh, 3,7 V", 8.14, 3.7 },
		{ "2.2e3mAh@3.7V", 8.14, 3.7 },
		{ "500\u00b5Ah@2V", 0.001, 2 },
		{ "0.66Wh@3V", 0.66, 3 },
		{ "0.66Wh", 0.66 },
		{ ".66 wh", 0.66 },
		{ "0,66Wh", 0.66 },
		{ "660mWh", 0.66 },
		{ "2376J", 0.66 },
		{ "2.376 kJ", 0.66 },
		{ "1.2kWh", 1200 },
		{ "52 Whr", 52 },
		{ "52 watt-hours", 52 },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		struct capacity capacity;
		const char *error = value_capacity(each->text, &capacity);

		if (error || fabs(capacity.joules / 3600 / each->watt_hours - 1) > 1e-12 ||
		    (each->volts ? capacity.volts != each->volts : !isnan(capacity.volts)))
			fail_msg("%s: %s", each->text, error ?: "misread");
	}
}

static void incomplete_or_ambiguous_ones_are_refused(void **state)
{
	static const char *const texts[] = {
		"",	   "@",	    "220",  "220@3V",	  "220mAh",	 "220mA@3V",
		"3V",	   "0Wh",   "-1Wh", "220mAh@0V",  "1Wh 2Wh",	 "2,200Ah@3V",
		"1e999Wh", "nanWh", "1W",   "1Wh@1Ah@1V", "2x220mAh@3V", "220mAh@3V@3V",
	};

	FOR_EACH(text, texts, COUNT_OF(texts))
		if (!value_capacity(*text, &(struct capacity){}))
			fail_msg("accepted %s", *text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_spellings_are_read),
		cmocka_unit_test(incomplete_or_ambiguous_ones_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
