// SPDX-License-Identifier: Apache-2.0
#include "proto/write/event.h"
#include "tests/unit/unit.h"

static void every_name_is_found_and_none_repeats(void **state)
{
	for (enum event_id id = 0; id < EVENT_UNKNOWN; id++)
		assert_int_equal(event_from_name(event_names[id]), id);
	for (enum arg arg = 0; arg < ARG_UNKNOWN; arg++)
		assert_int_equal(arg_from_name(arg_table[arg].name), arg);
	assert_int_equal(event_from_name(NULL), EVENT_UNKNOWN);
	assert_int_equal(arg_table[arg_from_name("from_a_newer_version")].holds, HOLDS_OTHER);
}

static void the_table_decides_the_type_and_what_is_left_out(void **state)
{
	struct event event = event_new(EVENT_STATUS, 1);

	event_add(&event, ARG_LOST_MARKS, 0);
	event_add(&event, ARG_OFFSET_W, 0.0);
	event_add(&event, ARG_ALIAS, (char *)NULL);
	assert_int_equal(event.annotation_count, 0);

	event_add(&event, ARG_DROPPED_SAMPLES, UINT64_C(0));
	event_add(&event, ARG_COMPLETE, true);
	event_add(&event, ARG_BOOT_ID, UINT64_MAX);
	assert_int_equal(event.annotation_count, 3);
	assert_int_equal(event.annotations[0].value_case, PF__DEBUG_ANNOTATION__VALUE_INT_VALUE);
	assert_int_equal(event.annotations[1].value_case, PF__DEBUG_ANNOTATION__VALUE_BOOL_VALUE);
	assert_int_equal(event.annotations[2].value_case, PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE);
	assert_int_equal(event.annotations[2].uint_value, UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_name_is_found_and_none_repeats),
		cmocka_unit_test(the_table_decides_the_type_and_what_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
