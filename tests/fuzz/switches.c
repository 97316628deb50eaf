// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a byte of flags, and the records in the perf rings of two CPUs. As the kernel does,
 * it gives each record its true size and its ids in range. The trace of them is read back.
 */
#include "agent/system/switches.h"

#include <linux/perf_event.h>
#include <sys/param.h>

#include "agent/system/perf_ring.h"
#include "base/clock.h"
#include "tests/fuzz/check_trace.h"

enum {
	CPUS = 2,
	RING_BYTES = 8192,
};

/* Its text follows it. */
struct plan {
	uint8_t type, flags, step_ms, text_size;
	int8_t pid, tid, subject_pid, subject_tid;
};

static int32_t id_in_range(int8_t id)
{
	return MAX(id, REAPED_TID);
}

static void append_to_ring(struct perf_ring *ring, const void *data, size_t size)
{
	uint8_t *bytes = (uint8_t *)ring->page + getpagesize();
	size_t at = ring->page->data_head % RING_BYTES, first = MIN(size, RING_BYTES - at);

	memcpy(bytes + at, data, first);
	memcpy(bytes, (const uint8_t *)data + first, size - first);
	ring->page->data_head += size;
}

static void write_record(struct perf_ring *ring, const struct plan *plan, const uint8_t *text,
			 size_t text_size, int64_t time_ns)
{
	static const uint32_t types[] = { PERF_RECORD_SWITCH_CPU_WIDE,
					  PERF_RECORD_SWITCH,
					  PERF_RECORD_SAMPLE,
					  PERF_RECORD_FORK,
					  PERF_RECORD_EXIT,
					  PERF_RECORD_COMM,
					  PERF_RECORD_CGROUP,
					  PERF_RECORD_LOST,
					  PERF_RECORD_THROTTLE };
	struct perf_event_header header = { types[plan->type % COUNT_OF(types)],
					    (uint16_t)(plan->flags << 8) };
	const struct {
		int32_t pid, tid;
		int64_t time_ns;
	} id = { id_in_range(plan->pid), id_in_range(plan->tid), time_ns };
	int32_t tid = id_in_range(plan->subject_tid);
	int32_t body[] = { id_in_range(plan->subject_pid), tid, tid, 0 };
	bool has_text = header.type == PERF_RECORD_COMM || header.type == PERF_RECORD_CGROUP;
	size_t body_size = has_text ? 8 : sizeof(body);

	text_size = has_text ? text_size : 0;
	header.size = (uint16_t)(sizeof(header) + sizeof(id) + body_size + text_size);
	append_to_ring(ring, &header, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE)
		append_to_ring(ring, &id, sizeof(id));
	append_to_ring(ring, body, body_size);
	append_to_ring(ring, text, text_size);
	if (header.type != PERF_RECORD_SAMPLE)
		append_to_ring(ring, &id, sizeof(id));
}

/* Each record comes out once, with its time, and not before that time. */
static void pass_record(struct perf_ring *ring, struct switches *switches, int64_t time_ns)
{
	struct sched_records records = {};

	perf_ring_read(ring, time_ns - 1, &records);
	CHECK(!records.count);
	perf_ring_read(ring, time_ns, &records);
	CHECK(records.count == 1 && records.all->time_ns == time_ns);
	CHECK(ring->page->data_tail == ring->page->data_head);
	switches_add_record(switches, records.all);
	free(records.all->text);
	free(records.all);
}

/* Returns the time of the last. */
static int64_t pass_records(const uint8_t *at, const uint8_t *end, struct switches *switches)
{
	static const struct perf_ring_setup setup = { .size = RING_BYTES };
	struct perf_ring rings[CPUS];
	int64_t time_ns = switches->start_ns;

	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		rings[cpu] = (struct perf_ring){ &setup, cpu, -1, -1,
						 xcalloc((size_t)getpagesize() + RING_BYTES, 1) };
		/* So that even a short input wraps. */
		rings[cpu].page->data_head = rings[cpu].page->data_tail = RING_BYTES - 64;
		switches_start_cpu(switches, cpu, true);
	}
	while ((size_t)(end - at) >= sizeof(struct plan)) {
		const struct plan *plan = (const struct plan *)at;
		const uint8_t *text = at + sizeof(*plan);
		struct perf_ring *ring = &rings[plan->flags % CPUS];

		at = text + MIN(plan->text_size, end - text);
		time_ns += NS_PER_MS * plan->step_ms * plan->step_ms;
		write_record(ring, plan, text, (size_t)(at - text), time_ns);
		pass_record(ring, switches, time_ns);
		if (plan->flags & 2)
			switches_write(switches, time_ns);
	}
	FOR_EACH(ring, rings, CPUS)
		free(ring->page);
	return time_ns;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	struct fuzz_sink trace = fuzz_sink_new();

	trace.sink.block_size = (size_t)64 * 1024;

	struct writer *writer = writer_new(&trace.sink, SYSTEM_TRACK_NAME);
	struct switches switches = { writer,	       CPUS,
				     NS_PER_S,	       *data & 1,
				     (*data & 3) == 2, .threads = { writer, *data & 4 } };

	switches_finish(&switches, pass_records(data + 1, data + size, &switches));
	switches_done(&switches);
	CHECK(writer_commit(writer) == 0 && !writer_counts(writer)->dropped_blocks);
	writer_free(writer);

	struct trace_index *index = fuzz_read_back(&trace);

	CHECK(check_schedule(index) >= CPUS);
	trace_index_free(index);
	return 0;
}
