// SPDX-License-Identifier: Apache-2.0
#include "base/backoff.h"
#include "base/warnings.h"
#include "tests/unit/unit.h"

static void test_backoff_grows_to_its_limit_and_resets(void **state)
{
	struct backoff backoff = { .first_ns = 100, .max_ns = 350 };

	assert_int_equal(backoff_next(&backoff), 100);
	assert_int_equal(backoff_next(&backoff), 200);
	assert_int_equal(backoff_next(&backoff), 350);
	backoff_reset(&backoff);
	backoff.growth_percent = 50;
	assert_int_equal(backoff_next(&backoff), 100);
	assert_int_equal(backoff_next(&backoff), 150);
}

static void test_warnings_have_no_repeats_and_keep_their_limit(void **state)
{
	struct warnings warnings = { .limit = 2 };

	assert_string_equal(warnings_add(&warnings, "rail %d", 1), "rail 1");
	assert_null(warnings_add(&warnings, "rail 1"));
	assert_null(warnings_add_and_free(&warnings, NULL));
	assert_string_equal(warnings_add_and_free(&warnings, xstrdup("bad \xff")), "bad ?");
	assert_null(warnings_add(&warnings, "one too many"));
	assert_int_equal(warnings.count, 2);
	warnings_done(&warnings);
	assert_true(warnings.count == 0 && warnings.limit == 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_backoff_grows_to_its_limit_and_resets),
		cmocka_unit_test(test_warnings_have_no_repeats_and_keep_their_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
