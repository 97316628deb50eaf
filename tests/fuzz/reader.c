// SPDX-License-Identifier: Apache-2.0
/* The input is a trace, of which everything is read: samples, marks, switches, stacks, counters. */
#include "proto/read/system/stacks.h"
#include "tests/fuzz/check_trace.h"
#include "tests/fuzz/mutate_trace.h"

#define COUNTERS_READ "counters_read"

/* Each kind takes a pass of its own, which is made only if the trace has that kind. */
struct kinds {
	bool has_switches, has_stacks, has_counters;
};

static void find_kinds(void *context, const struct packet *packet)
{
	struct kinds *kinds = context;
	struct wire rest = packet->whole;

	if (packet->kind == PACKET_POWER_RAILS)
		return;
	for (struct wire_field field; wire_next(&rest, &field);)
		kinds->has_stacks |= field.number == PACKET_PERF_SAMPLE;
	kinds->has_switches |= packet->kind == PACKET_FTRACE_EVENTS;
	kinds->has_counters |= !!memmem(packet->whole.at, wire_size(packet->whole), COUNTERS_READ,
					strlen(COUNTERS_READ));
}

static void check_names(const struct trace_index *index)
{
	FOR_EACH(rail, index->rails.all, index->rails.count) {
		check_utf8((*rail)->name);
		CHECK((*rail)->first_ns <= (*rail)->last_ns);
	}
}

static void check_stacks(struct trace_index *index)
{
	struct trace_stacks *stacks = trace_stacks_read(index, 0);
	struct trace_stack_sample sample;
	uint64_t count = 0;

	CHECK(stacks);
	for (int64_t last_ns = 0; trace_stacks_next(stacks, &sample); last_ns = sample.time_ns) {
		CHECK(sample.time_ns >= last_ns && sample.stack <= stacks->stacks.count);
		count++;
	}
	CHECK(count == stacks->sample_count);
	FOR_EACH(name, stacks->names.all, stacks->names.count)
		check_utf8((*name)->data);
	trace_stacks_free(stacks);
}

static void read_all(struct trace_index *index)
{
	struct kinds kinds = {};

	check_names(index);
	if (index->rails.count)
		check_walk(index);
	CHECK(trace_index_packets(index, find_kinds, &kinds) == 0);
	if (kinds.has_switches)
		check_schedule(index);
	if (kinds.has_stacks)
		check_stacks(index);
	if (kinds.has_counters)
		check_counters(index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	unsigned errors = fuzz_errors;
	struct trace_index *index =
		trace_index_open_partly_read(file.fd, &(struct bytes){}, "input");

	/* It is read, or the user is told why not. */
	CHECK(!index == (fuzz_errors > errors));
	if (index)
		read_all(index);
	trace_index_free(index);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return mutate_trace(data, size, max_size, seed);
}

/* The first trace up to one of its packets, and then one packet of the second. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *out, size_t max_size, unsigned seed)
{
	struct wire_field field;
	struct wire last = draw_field((struct wire){ first, first + first_size }, &field, &seed);
	struct wire added =
		draw_field((struct wire){ second, second + second_size }, &field, &seed);

	if (!last.at || !added.at || (size_t)(last.end - first) + wire_size(added) > max_size)
		return 0;
	memcpy(mempcpy(out, first, (size_t)(last.end - first)), added.at, wire_size(added));
	return (size_t)(last.end - first) + wire_size(added);
}
