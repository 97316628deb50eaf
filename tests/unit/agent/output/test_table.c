// SPDX-License-Identifier: Apache-2.0
#include "agent/output/table.h"
#include "tests/unit/unit.h"

static void amount_that_prints_as_zero_has_no_sign(void **state)
{
	char text[NUMBER_TEXT_SIZE];

	assert_string_equal(amount_format(text, -0.0, "", "J"), "0.000 J");
	assert_string_equal(amount_format(text, -1e-18, "", "J"), "0.000 uJ");
	assert_string_equal(amount_format(text, -2.5e-6, "", "J"), "-2.500 uJ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amount_that_prints_as_zero_has_no_sign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
