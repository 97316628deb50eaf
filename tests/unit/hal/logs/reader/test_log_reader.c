// SPDX-License-Identifier: Apache-2.0
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/logs/formats.h"
#include "hal/logs/reader/log_reader.h"
#include "tests/unit/unit.h"

static struct {
	struct log_options options;
	struct log_reader *reader;
	const struct log_description *description;
	/* Each reading as NAME@SECONDS=VALUE, with a ! after a gap. */
	char *readings, *notes;
} live;

static void on_start(void *context, const struct log_description *description)
{
	live.description = description;
}

static char *on_reading(void *context, const struct log_reading *reading)
{
	AUTO_FREE char *text =
		xasprintf("%s@%g=%g%s", reading->rail->name, seconds_from_ns(reading->time_ns),
			  reading->value, reading->gap ? "!" : "");

	text_append(&live.readings, " ", "%s", text);
	return NULL;
}

static void on_note(void *context, int priority, const char *message)
{
	text_append(&live.notes, "\n", "%s", message);
}

static int set_up(void **state)
{
	static const struct log_handler handler = { on_start, on_reading, on_note };

	live.options = (struct log_options){ log_formats_load(NULL), .is_live = true };
	live.reader = log_reader_new("meter", &live.options, &handler, NULL);
	return 0;
}

static int tear_down(void **state)
{
	log_reader_free(live.reader);
	log_formats_free((struct log_formats *)live.options.formats);
	log_options_done(&live.options);
	free(live.readings);
	free(live.notes);
	memset(&live, 0, sizeof(live));
	return 0;
}

static void feed(const char *text, int seconds)
{
	assert_null(log_reader_feed(live.reader, text, strlen(text), seconds * NS_PER_S));
}

static void expect(const char *readings)
{
	assert_string_equal(live.readings ?: "", readings);
	free(live.readings);
	live.readings = NULL;
}

static void test_rows_without_times_keep_their_arrival(void **state)
{
	feed("cpu_W\n1\n", 5);
	feed("2\n3", 6);
	assert_null(live.description);
	feed(".5\r", 7);
	expect("cpu@5=1 cpu@6=2 cpu@7=3.5");
	assert_false(live.description->has_times);
	feed("\n4\n5", 8);
	assert_null(log_reader_end(live.reader, true));
	expect("cpu@8=4");
}

static void test_a_pause_starts_a_slow_log_at_its_first_row(void **state)
{
	feed("time (s),bmc power (W)\n", 1);
	assert_non_null(strstr(log_reader_try_start(live.reader), "meter:1: there is no row"));
	feed("1709541000.5,120\n", 2);
	assert_null(log_reader_try_start(live.reader));
	assert_true(live.description->has_wall_times);
	expect("bmc@1.70954e+09=120");
}

static void test_a_round_of_lines_is_delivered_at_its_last(void **state)
{
	feed("V1: 5.0 V DC\n", 1);
	assert_non_null(log_reader_try_start(live.reader));
	feed("I1: 100.0 mA DC\n", 1);
	assert_null(log_reader_try_start(live.reader));
	expect("bench1@1=0.5");
	feed("V1: 4.0 V DC\n", 2);
	expect("");
	feed("I1: 250 µA DC\n", 3);
	expect("bench1@2=0.001");
}

static void test_devices_in_turn_wait_for_their_second_round(void **state)
{
	feed("index, power.draw [W]\n0, 50 W\n1, 70 W\n2, 90 W\n", 1);
	assert_non_null(log_reader_try_start(live.reader));
	feed("0, 51 W\n1, 71 W\n2, 91 W\n", 2);
	assert_null(log_reader_try_start(live.reader));
	expect("index0@1=50 index1@1=70 index2@1=90 index0@2=51 index1@2=71 index2@2=91");
	feed("3, 10 W\n", 3);
	assert_int_equal(live.description->rail_count, 3);
	assert_non_null(strstr(live.notes, "left out the rows where 'index' is '3'"));
}

static void test_garbage_is_a_gap_until_there_is_nothing_else(void **state)
{
	const char *error = NULL;

	feed("t_s,p_W\n0,1\n1,1\n2,1\n3,\"1x\noops\n5,2\n6,9.9E37\n7,3\n", 0);
	expect("bench@0=1 bench@1=1 bench@2=1 bench@5=2! bench@6=nan! bench@7=3");
	assert_non_null(strstr(live.notes, "line 5 leaves a gap"));
	for (int i = 0; i < 1001; i++) {
		assert_null(error);
		error = log_reader_feed(live.reader, "oops\n", 5, 0);
	}
	assert_non_null(error);
}

static void test_a_counter_never_falls(void **state)
{
	assert_null(log_options_set(&live.options, "energy", "e:mJ"));
	feed("t=0s e=5000\nt=1s e=7000\nt=2s e=1000\nt=3s e=1500\n", 0);
	assert_int_equal(live.description->rails[0]->method, METHOD_COUNTER);
	expect("e@0=0 e@1=2 e@2=2! e@3=2.5");
}

static void test_options_are_checked(void **state)
{
	assert_null(log_options_set(&live.options, "rate", "1M"));
	assert_true(live.options.rate_hz == 1e6);
	assert_non_null(log_options_set(&live.options, "rate", "100mHz"));
	assert_ptr_equal(log_options_set(&live.options, "colour", "red"), log_options_unknown_key);
	assert_null(log_options_set(&live.options, "shunt", "10mR"));
	assert_true(live.options.shunt_ohms == 0.01);
	assert_non_null(strstr(log_options_check(&live.options), "--current"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_rows_without_times_keep_their_arrival),
		TEST(test_a_pause_starts_a_slow_log_at_its_first_row),
		TEST(test_a_round_of_lines_is_delivered_at_its_last),
		TEST(test_devices_in_turn_wait_for_their_second_round),
		TEST(test_garbage_is_a_gap_until_there_is_nothing_else),
		TEST(test_a_counter_never_falls),
		TEST(test_options_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
