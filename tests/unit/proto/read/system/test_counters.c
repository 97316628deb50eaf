// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/temp_file.h"
#include "proto/read/system/counters.h"
#include "proto/write/writer.h"
#include "tests/unit/unit.h"

struct rig {
	struct sink sink;
	int fd;
	struct writer *writer;
	struct trace_counters counters;
};

static int write_block(struct sink *sink, const struct block *block)
{
	return write_all(CONTAINER_OF(sink, struct rig, sink)->fd, block->data, block->size);
}

static int set_up(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));

	*rig = (struct rig){ { write_block, FRAMING_FILE, 65536 }, scratch_open() };
	rig->writer = writer_new(&rig->sink, SYSTEM_TRACK_NAME);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	trace_counters_done(&rig->counters);
	writer_free(rig->writer);
	close(rig->fd);
	free(rig);
	return 0;
}

static void add_value(struct rig *rig, int64_t seconds, enum counter_kind kind, const char *name,
		      double value)
{
	struct event event = event_new(EVENT_COUNTER, seconds * NS_PER_S);

	event_add(&event, ARG_KIND, counter_kinds[kind].name);
	event_add(&event, ARG_NAME, name);
	event_add(&event, ARG_VALUE, value);
	writer_write_event(rig->writer, &event);
}

static void end_reading(struct rig *rig, int64_t seconds, int count)
{
	struct event event = event_new(EVENT_COUNTERS_READ, seconds * NS_PER_S);

	event_add(&event, ARG_COUNT, count);
	writer_write_event(rig->writer, &event);
}

static void read_back(struct rig *rig)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", rig->fd);

	writer_commit(rig->writer);

	struct trace_index *index = trace_index_open(path);

	assert_int_equal(trace_counters_read(&rig->counters, index), 0);
	trace_index_free(index);
}

static double mean(const struct rig *rig, enum counter_kind kind, const char *name, int64_t from_s,
		   int64_t to_s)
{
	return trace_counter_mean(trace_counters_find(&rig->counters, kind, name),
				  from_s * NS_PER_S, to_s * NS_PER_S);
}

static void an_omitted_counter_is_unchanged_and_a_late_one_was_zero(void **state)
{
	struct rig *rig = *state;

	add_value(rig, 10, COUNTER_INTERRUPTS, "disk", 0);
	add_value(rig, 10, COUNTER_TEMPERATURE, "soc", 40);
	end_reading(rig, 10, 2);
	end_reading(rig, 20, 0);
	add_value(rig, 30, COUNTER_INTERRUPTS, "disk", 500);
	add_value(rig, 30, COUNTER_WAKEUP_EVENTS, "alarm", 40);
	add_value(rig, 30, COUNTER_TEMPERATURE, "soc", 60);
	end_reading(rig, 30, 3);
	read_back(rig);
	assert_true(mean(rig, COUNTER_INTERRUPTS, "disk", 10, 20) == 0);
	assert_true(mean(rig, COUNTER_INTERRUPTS, "disk", 15, 25) == 25);
	assert_true(mean(rig, COUNTER_INTERRUPTS, "disk", 25, 99) == 50);
	assert_true(isnan(mean(rig, COUNTER_INTERRUPTS, "disk", 30, 99)));
	assert_true(mean(rig, COUNTER_WAKEUP_EVENTS, "alarm", 0, 99) == 2);
	assert_true(mean(rig, COUNTER_TEMPERATURE, "soc", 10, 20) == 45);
	assert_null(trace_counters_find(&rig->counters, COUNTER_INTERRUPTS, "soc"));
}

static void a_reading_that_lost_events_says_nothing_of_the_missing_counters(void **state)
{
	struct rig *rig = *state;

	add_value(rig, 10, COUNTER_INTERRUPTS, "disk", 0);
	end_reading(rig, 10, 1);
	end_reading(rig, 20, 1);
	add_value(rig, 30, COUNTER_INTERRUPTS, "disk", 500);
	add_value(rig, 30, COUNTER_INTERRUPTS, "garbage", NAN);
	end_reading(rig, 30, 2);
	read_back(rig);
	assert_int_equal(rig->counters.count, 1);
	assert_true(mean(rig, COUNTER_INTERRUPTS, "disk", 10, 20) == 25);
}

static void a_long_trace_is_thinned_and_keeps_its_ends(void **state)
{
	enum {
		COUNTERS = 500,
		READINGS = 5003
	};
	struct rig *rig = *state;

	for (int i = 0; i < COUNTERS; i++) {
		AUTO_FREE char *name = xasprintf("%d", i);

		add_value(rig, 1, COUNTER_INTERRUPTS, name, 0);
	}
	end_reading(rig, 1, COUNTERS);
	for (int second = 2; second <= READINGS; second++) {
		add_value(rig, second, COUNTER_INTERRUPTS, "0", 3 * (second - 1));
		end_reading(rig, second, 1);
	}
	read_back(rig);

	const struct trace_counter *counter = rig->counters.all;

	assert_in_range(counter->reading_count, READINGS / 8, READINGS / 2);
	assert_int_equal(counter->readings[0].time_ns, NS_PER_S);
	assert_int_equal(counter->readings[counter->reading_count - 1].time_ns,
			 READINGS * NS_PER_S);
	assert_true(mean(rig, COUNTER_INTERRUPTS, "0", 100, 4000) == 3);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_omitted_counter_is_unchanged_and_a_late_one_was_zero),
		TEST(a_reading_that_lost_events_says_nothing_of_the_missing_counters),
		TEST(a_long_trace_is_thinned_and_keeps_its_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
