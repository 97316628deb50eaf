// SPDX-License-Identifier: Apache-2.0
#include <fnmatch.h>

#include "base/alloc.h"
#include "hal/pattern.h"
#include "tests/unit/unit.h"

static void test_patterns_match_as_glibc_matches_them(void **state)
{
	static const char *const patterns[] = {
		"",	 "a|", "a*|?b", "@(a|b_)?(_*)", "?(a|a_)@(b|@(a|_)*)|[ab]_", "*_@(a?(b)|)",
		"?(a)?",
	};

	FOR_EACH(pattern, patterns, COUNT_OF(patterns)) {
		AUTO_FREE char *group = xasprintf("@(%s)", *pattern);

		/* Every text of up to five of these letters. */
		for (unsigned number = 0; number < 1024; number++) {
			char text[6] = "";

			for (unsigned i = 0; i < 5; i++)
				text[i] = "ab_"[number >> 2 * i & 3];
			assert_int_equal(pattern_matches(*pattern, text),
					 fnmatch(group, text, FNM_EXTMATCH) == 0);
		}
	}
	assert_false(pattern_matches(NULL, "") || pattern_matches("*", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_patterns_match_as_glibc_matches_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
