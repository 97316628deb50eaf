// SPDX-License-Identifier: Apache-2.0
/* The input is what `perf script` prints. Its samples are written to a trace and read back. */
#include <sys/param.h>

#include "agent/stacks/perf_script.h"
#include "base/text.h"
#include "proto/read/system/stacks.h"
#include "tests/fuzz/fuzz.h"

struct parsed {
	struct fuzz_sink trace;
	struct stack_writer *stacks;
	/* These do not depend on the order of the samples. Time 0 counts as no time in a trace. */
	uint64_t samples, sum_of_times, sum_of_tids;
	struct intern_table functions;
};

static void take_sample(void *context, const struct stack_sample *sample)
{
	struct parsed *parsed = context;

	CHECK(sample->depth <= STACK_MAX_DEPTH && sample->time_ns >= 0 && sample->tid);
	FOR_EACH(frame, sample->frames, sample->depth) {
		CHECK(text_is_utf8(frame->module) && strlen(frame->module) <= STACK_MAX_TEXT);
		CHECK(!frame->function || (*frame->function && text_is_utf8(frame->function) &&
					   strlen(frame->function) <= STACK_MAX_TEXT));
	}
	stack_writer_write_sample(parsed->stacks, sample);
	if (!sample->time_ns)
		return;
	parsed->samples++;
	parsed->sum_of_times += (uint64_t)sample->time_ns;
	parsed->sum_of_tids += sample->tid;
	if (sample->depth && sample->frames[0].function)
		intern_text(&parsed->functions, sample->frames[0].function)->value++;
}

static void parse(struct parsed *parsed, const uint8_t *data, size_t size, size_t step)
{
	static struct perf_script script;

	*parsed = (struct parsed){ fuzz_sink_new() };
	parsed->trace.sink.block_size = (size_t)64 * 1024;

	struct writer *writer = writer_new(&parsed->trace.sink, "stacks");

	script = (struct perf_script){ take_sample, parsed };
	parsed->stacks = stack_writer_new(writer);
	writer_write_clock_snapshot(writer);
	writer_commit(writer);
	for (size_t at = 0; at < size; at += step)
		perf_script_feed(&script, (const char *)data + at, MIN(step, size - at));
	CHECK(text_is_utf8(script.event));
	perf_script_done(&script);
	writer_commit(writer);
	stack_writer_free(parsed->stacks);
	writer_free(writer);
}

static void check_read_back(struct parsed *parsed)
{
	struct trace_index *index = fuzz_read_back(&parsed->trace);
	struct trace_stacks *stacks = trace_stacks_read(index, 0);
	struct trace_stack_sample sample;
	uint64_t times = 0, tids = 0;

	CHECK(stacks && stacks->sample_count == parsed->samples);
	for (int64_t last_ns = 0; trace_stacks_next(stacks, &sample); last_ns = sample.time_ns) {
		CHECK(sample.time_ns >= last_ns);
		times += (uint64_t)sample.time_ns;
		tids += (uint64_t)sample.tid;
		if (sample.stack) {
			const struct interned *stack = intern_entry(&stacks->stacks, sample.stack);
			const uint32_t *names = stack->data;

			intern_entry(&stacks->names, names[stack->size / sizeof(*names) - 1])
				->value++;
		}
	}
	CHECK(times == parsed->sum_of_times && tids == parsed->sum_of_tids);
	/* A function with no name may be read back under the name of another. */
	FOR_EACH(function, parsed->functions.all, parsed->functions.count)
		CHECK(intern_text(&stacks->names, (*function)->data)->value >= (*function)->value);
	trace_stacks_free(stacks);
	trace_index_free(index);
}

static void parsed_done(struct parsed *parsed)
{
	bytes_done(&parsed->trace.content);
	intern_table_done(&parsed->functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct parsed whole, in_pieces;

	parse(&whole, data, size, SIZE_MAX / 2);
	parse(&in_pieces, data, size, 1 + size % 7);
	CHECK(whole.samples == in_pieces.samples && whole.sum_of_times == in_pieces.sum_of_times &&
	      whole.functions.count == in_pieces.functions.count);
	check_read_back(&whole);
	parsed_done(&whole);
	parsed_done(&in_pieces);
	return 0;
}
