// SPDX-License-Identifier: Apache-2.0
/* The cases that a test cannot bring about on a real kernel. */
#include <errno.h>
#include <inttypes.h>

#include "agent/system/switches.h"
#include "base/clock.h"
#include "base/text.h"
#include "proto/wire.h"
#include "tests/unit/unit.h"

struct rig {
	struct sink sink;
	bool is_full;
	struct switches switches;
	/* Each switch as SECONDS:TID, with "lost" before a bundle that says so. */
	char *seen;
	unsigned name_count;
};

static void note_bundle(struct rig *rig, const Pf__FtraceEventBundle *bundle)
{
	const Pf__CompactSched *columns = bundle->compact_sched;
	uint64_t time_ns = 0;

	if (bundle->lost_events)
		text_append(&rig->seen, " ", "lost");
	for (size_t i = 0; i < columns->n_switch_timestamp; i++) {
		time_ns += columns->switch_timestamp[i];
		text_append(&rig->seen, " ", "%" PRIu64 ":%d", time_ns / NS_PER_S,
			    columns->switch_next_pid[i]);
	}
}

static int take_block(struct sink *sink, const struct block *block)
{
	struct rig *rig = CONTAINER_OF(sink, struct rig, sink);

	if (rig->is_full)
		return -ENOBUFS;

	AUTO_MESSAGE Pf__Trace *trace = pf__trace__unpack(NULL, block->size, block->data);

	FOR_EACH(packet, trace->packet, trace->n_packet) {
		rig->name_count += (*packet)->data_case == PF__TRACE_PACKET__DATA_PROCESS_TREE;
		if ((*packet)->data_case == PF__TRACE_PACKET__DATA_FTRACE_EVENTS)
			note_bundle(rig, (*packet)->ftrace_events);
	}
	return 0;
}

/* One CPU, from 1 s on. */
static int set_up(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));

	rig->sink = (struct sink){ take_block, FRAMING_FILE, 65536 };

	struct writer *writer = writer_new(&rig->sink, SYSTEM_TRACK_NAME);

	rig->switches = (struct switches){ writer, 1, NS_PER_S, true, .threads = { writer } };
	switches_start_cpu(&rig->switches, 0, true);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	writer_free(rig->switches.writer);
	switches_done(&rig->switches);
	free(rig->seen);
	free(rig);
	return 0;
}

static void add(struct rig *rig, int type, int64_t seconds, int32_t tid, int32_t subject)
{
	switches_add_record(&rig->switches,
			    &(struct sched_record){ type, 0, seconds * NS_PER_S, tid, tid, subject,
						    subject, true, .text = "cpuhp/0" });
}

static void expect_at_100_s(struct rig *rig, const char *expected)
{
	switches_finish(&rig->switches, 100 * NS_PER_S);
	writer_commit(rig->switches.writer);
	assert_string_equal(rig->seen, expected);
}

static void a_thread_that_never_switches_runs_all_the_time(void **state)
{
	add(*state, RECORD_RUNNING, 2, 7, 0);
	expect_at_100_s(*state, "1:7 1:7 100:0");
}

static void a_cpu_with_no_record_is_idle(void **state)
{
	expect_at_100_s(*state, "1:0 1:0 100:0");
}

static void a_reaped_thread_is_the_one_that_was_preempted_while_it_exited(void **state)
{
	add(*state, RECORD_EXIT, 2, 7, 7);
	add(*state, RECORD_SWITCH_OUT, 3, 7, 8);
	add(*state, RECORD_SWITCH_OUT, 4, 8, REAPED_TID);
	add(*state, RECORD_SWITCH_IN, 4, REAPED_TID, 8);
	switches_add_record(&((struct rig *)*state)->switches,
			    &(struct sched_record){ RECORD_SWITCH_OUT, 0, 5 * NS_PER_S, REAPED_TID,
						    REAPED_TID });
	add(*state, RECORD_SWITCH_OUT, 6, 0, REAPED_TID);
	expect_at_100_s(*state, "1:7 1:7 3:8 4:7 5:0 6:4194304 100:0");
}

static void only_the_slice_that_holds_a_suspend_is_unknown(void **state)
{
	struct rig *rig = *state;

	rig->switches.suspended_ns = 10 * NS_PER_S;
	rig->switches.resumed_ns = 15 * NS_PER_S;
	add(rig, RECORD_SWITCH_OUT, 2, 6, 7);
	add(rig, RECORD_SWITCH_OUT, 14, 7, 8);
	expect_at_100_s(rig, "1:6 1:6 2:7 lost 14:8 100:0");
}

static void a_cpu_is_idle_while_offline_and_unknown_until_it_is_watched_again(void **state)
{
	struct rig *rig = *state;

	add(rig, RECORD_RENAME, 2, 6, 7);
	assert_false(switches_cpu_may_be_offline(&rig->switches, 0));
	add(rig, RECORD_SWITCH_OUT, 3, 6, 7);
	assert_true(switches_cpu_may_be_offline(&rig->switches, 0));
	switches_stop_cpu(&rig->switches, 0);
	switches_restart_cpu(&rig->switches, 0, 50 * NS_PER_S, 51 * NS_PER_S);
	add(rig, RECORD_RUNNING, 52, 8, 0);
	expect_at_100_s(rig, "1:6 1:6 3:7 3:0 50:0 lost 51:8 51:8 100:0");
}

static void a_dropped_block_is_a_loss_after_which_names_are_written_again(void **state)
{
	struct rig *rig = *state;

	add(rig, RECORD_SWITCH_OUT, 2, 6, 7);
	switches_write(&rig->switches, 2 * NS_PER_S);
	rig->is_full = true;
	writer_reserve(rig->switches.writer, rig->sink.block_size, 1);
	rig->is_full = false;
	add(rig, RECORD_SWITCH_OUT, 3, 7, 6);
	expect_at_100_s(rig, "lost 3:6 100:0");
	assert_int_equal(rig->name_count, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_thread_that_never_switches_runs_all_the_time),
		TEST(a_cpu_with_no_record_is_idle),
		TEST(a_reaped_thread_is_the_one_that_was_preempted_while_it_exited),
		TEST(only_the_slice_that_holds_a_suspend_is_unknown),
		TEST(a_cpu_is_idle_while_offline_and_unknown_until_it_is_watched_again),
		TEST(a_dropped_block_is_a_loss_after_which_names_are_written_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
