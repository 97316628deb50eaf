// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "agent/analysis/export/decimal.h"
#include "tests/unit/unit.h"

#define ASSERT_AS_PRINTF(call, ...)                                \
	do {                                                       \
		char text[DECIMAL_MAX_BYTES], expected[64];        \
		*(call) = 0;                                       \
		snprintf(expected, sizeof(expected), __VA_ARGS__); \
		assert_string_equal(text, expected);               \
	} while (0)

static void check_whole(uint64_t value)
{
	ASSERT_AS_PRINTF(decimal_write(text, value), "%" PRIu64, value);
	ASSERT_AS_PRINTF(decimal_write_six(text, (uint32_t)(value % 1000000)), "%06" PRIu64,
			 value % 1000000);
	ASSERT_AS_PRINTF(decimal_write_nine(text, (uint32_t)(value % 1000000000)), "%09" PRIu64,
			 value % 1000000000);
}

static void whole_numbers_are_written_as_by_printf(void **state)
{
	uint64_t power = 1;

	check_whole(UINT64_MAX);
	for (int i = 0; i < 19; i++, power *= 10) {
		check_whole(10 * power - 1);
		check_whole(10 * power);
	}
	for (uint64_t i = 0; i < 10000; i++) {
		check_whole(i * 10001);
		check_whole(i * 0x9e3779b97f4a7c15 >> i % 64);
	}
}

static void check_real_and_neighbours(double value)
{
	const double values[] = { nextafter(value, 0), value, nextafter(value, INFINITY) };

	for (int digits = 1; digits <= 9; digits += 2)
		for (int i = 0; i < 3; i++)
			ASSERT_AS_PRINTF(decimal_write_real(text, values[i], digits), "%.*g",
					 digits, values[i]);
}

static void reals_are_written_as_by_printf(void **state)
{
	static const double special[] = { 0, -0.0, -1.5, INFINITY, NAN, 1e-300, 1e300 };
	/* Powers of ten, values that round up to one, and ties. */
	static const double edges[] = { 1,	     1.5,	   2.5,	       9.9999995,
					9.999999995, 9.9999999999, 1.000000005 };
	uint64_t seed = 1;

	for (size_t i = 0; i < 7; i++) {
		check_real_and_neighbours(special[i]);
		for (int exponent = -26; exponent < 12; exponent++)
			check_real_and_neighbours(edges[i] * pow(10, exponent));
	}
	for (int i = 0; i < 5000; i++) {
		double whole = floor(pow(10, (double)random_below(&seed, 10000000) / 1e6));

		check_real_and_neighbours(
			pow(10, (double)random_below(&seed, 30000000) / 1e6 - 20));
		check_real_and_neighbours(whole / pow(10, i % 20));
		check_real_and_neighbours((whole + 0.5) / pow(10, i % 20));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_numbers_are_written_as_by_printf),
		cmocka_unit_test(reals_are_written_as_by_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
