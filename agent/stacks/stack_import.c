// SPDX-License-Identifier: Apache-2.0
#include "agent/stacks/stack_import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "agent/stacks/perf_script.h"
#include "agent/system/kernel_files.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"

#define POLL_MS 100
#define EXIT_TIMEOUT_NS (10 * NS_PER_S)
/* Say what is going on if it takes longer than this. */
#define QUIET_NS NS_PER_S
#define MIN_SAMPLES_FOR_HINT 50

struct import {
	struct perf_record *perf;
	struct writer *writer;
	struct stack_writer *stacks;
	struct perf_script script;
	uint64_t samples, user_samples, user_samples_without_caller;
};

static void write_sample(void *context, const struct stack_sample *sample)
{
	struct import *import = context;

	/* perf follows this process only to reach the command. */
	if (!import->perf->whole_machine && sample->pid == (uint32_t)getpid())
		return;
	import->samples++;
	import->user_samples += !sample->in_kernel;
	import->user_samples_without_caller += !sample->in_kernel && sample->depth < 2;
	stack_writer_write_sample(import->stacks, sample);
}

static void write_stacks_event(struct import *import, bool is_last)
{
	const struct perf_record *perf = import->perf;
	struct event event = event_new(EVENT_STACKS, is_last ? perf->end_ns : perf->start_ns);
	AUTO_FREE char *reason =
		perf->problem ? text_to_valid_utf8(perf->problem, EVENT_MAX_TEXT) : NULL;

	event_add(
		&event, ARG_SCOPE,
		(const char *)(perf->whole_machine ? SYSTEM_SCOPE_MACHINE : SYSTEM_SCOPE_COMMAND));
	event_add(&event, ARG_PERIOD_NS, NS_PER_S / (int64_t)perf->options.rate_hz);
	event_add(&event, ARG_METHOD, *import->script.event ? import->script.event : NULL);
	event_add(&event, ARG_LOST_RECORDS, (int64_t)import->script.lost_records);
	event_add(&event, ARG_REASON, reason);
	event_add(&event, ARG_COMPLETE, is_last);
	writer_write_event(import->writer, &event);
}

/* Returns false if a signal came before the end of the text. */
static bool parse_output(struct import *import, struct perf_process *process, int text)
{
	struct pollfd files[] = { { text, POLLIN }, { process->socket, POLLIN } };
	int64_t speak_ns = now_ns() + QUIET_NS;
	char buffer[64 * 1024];

	while (!output_is_interrupted()) {
		if (now_ns() > speak_ns) {
			log_info("perf is naming the stacks; Ctrl-C leaves out the rest");
			speak_ns = NEVER;
		}
		if (poll(files, COUNT_OF(files), POLL_MS) <= 0)
			continue;
		if (files[1].revents && !perf_process_read_messages(process))
			files[1].fd = -1;
		if (!files[0].revents)
			continue;

		ssize_t size = read(text, buffer, sizeof(buffer));

		if (size <= 0)
			return true;
		perf_script_feed(&import->script, buffer, (size_t)size);
	}
	return false;
}

/* Returns NULL, or why samples may be missing. The caller frees it. */
static char *run_perf_script(struct import *import)
{
	struct perf_process process = {};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return xasprintf("cannot run perf: %s", strerror(errno));

	AUTO_CLOSE int text = ends[0];
	int error = perf_process_start(&process, "script --input - " PERF_SCRIPT_OPTIONS,
				       import->perf->data, ends[1]);
	char *cause = NULL;

	close(ends[1]);
	if (error)
		return xasprintf("cannot run perf: %s", strerror(-error));
	if (!parse_output(import, &process, text))
		cause = xstrdup("a signal stopped perf");
	else if ((error = child_await(process.pid, EXIT_TIMEOUT_NS)))
		cause = perf_process_explain_failure(&process, error);
	perf_process_done(&process);
	return cause;
}

static void import_samples(struct import *import)
{
	struct perf_record *perf = import->perf;
	const struct perf_script *script = &import->script;
	AUTO_FREE char *cause = run_perf_script(import);

	if (cause)
		perf_record_note_problem(perf, "%s stacks could be named: %s",
					 import->samples ? "not all" : "no", cause);
	if (script->unknown_lines)
		perf_record_note_problem(perf,
					 "stacks may be missing or cut short: %" PRIu64
					 " line%s from perf script had an unknown form",
					 script->unknown_lines, plural(script->unknown_lines));
	if (script->lost_records)
		log_warning("perf lost %" PRIu64 " record%s; try a lower --stack-rate",
			    script->lost_records, plural(script->lost_records));
	if (perf->options.unwinding == UNWIND_DEFAULT &&
	    import->user_samples >= MIN_SAMPLES_FOR_HINT &&
	    import->user_samples_without_caller > import->user_samples / 2)
		log_warning("most stacks show no caller; build with -fno-omit-frame-pointer, or "
			    "record with --call-graph dwarf");
}

void stack_import(struct perf_record *perf, struct sink *sink)
{
	AUTO_FREE struct import *import = xcalloc(1, sizeof(*import));

	import->perf = perf;
	import->writer = writer_new(sink, ROOT_TRACK_NAME " stacks");
	import->stacks = stack_writer_new(import->writer);
	import->script.take_sample = write_sample;
	import->script.context = import;
	import->script.offset_ns = time_namespace_offset_ns();
	write_stacks_event(import, false);
	if (perf->data >= 0)
		import_samples(import);
	write_stacks_event(import, true);
	writer_commit(import->writer);
	perf_script_done(&import->script);
	stack_writer_free(import->stacks);
	writer_free(import->writer);
}
