// SPDX-License-Identifier: Apache-2.0
#include "agent/system/system_source.h"

#include <inttypes.h>

#include "agent/system/counter_sampler.h"
#include "agent/system/scheduling.h"
#include "base/clock.h"
#include "base/log.h"

struct system_source {
	struct system_setup setup;
	struct writer *writer;
	struct scheduling *scheduling;
	struct counter_sampler counters;
	int64_t committed_ns;
};

/* The event's time says how far the switches before it reach. */
static void write_status(struct system_source *source, bool complete)
{
	const struct scheduling_status *status = scheduling_status(source->scheduling);
	struct event event = event_new(EVENT_SYSTEM, status->written_ns);

	event_add(&event, ARG_SCOPE, status->scope);
	event_add(&event, ARG_CPUS, status->cpu_count);
	event_add(&event, ARG_REASON, status->missing);
	event_add(&event, ARG_LOST_RECORDS, status->lost_records);
	event_add(&event, ARG_DROPPED_BLOCKS, writer_counts(source->writer)->dropped_blocks);
	event_add(&event, ARG_COMPLETE, complete);
	writer_write_event(source->writer, &event);
}

struct system_source *system_source_start(struct loop *loop, const struct system_setup *setup)
{
	struct system_source *source = xcalloc(1, sizeof(*source));

	source->setup = *setup;
	source->writer = writer_new(setup->sink, SYSTEM_TRACK_NAME);
	counter_sampler_start(&source->counters, setup->sysfs ?: "/sys", setup->duration_ns,
			      source->writer);
	source->scheduling = scheduling_start(loop, source->writer, setup->has_command);
	write_status(source, false);
	if (scheduling_status(source->scheduling)->missing)
		log_warning("%s", scheduling_status(source->scheduling)->missing);
	return source;
}

void system_source_drain(struct system_source *source)
{
	int64_t now = now_ns();

	scheduling_drain(source->scheduling);
	if (!source->setup.reads_on_request)
		counter_sampler_poll(&source->counters);
	if (now - source->committed_ns < source->setup.commit_ns)
		return;
	write_status(source, false);
	writer_commit(source->writer);
	source->committed_ns = now;
}

void system_source_read_counters(struct system_source *source)
{
	counter_sampler_read_now(&source->counters);
}

void system_source_stop(struct system_source *source)
{
	scheduling_stop(source->scheduling);
	counter_sampler_read_now(&source->counters);
	write_status(source, true);
	writer_commit(source->writer);
}

void system_source_warn_of_loss(const struct system_source *source)
{
	uint64_t lost = scheduling_status(source->scheduling)->lost_records;

	if (lost)
		log_warning("the kernel dropped %" PRIu64 " scheduling records, because railtrace "
			    "did not read them in time; who ran meanwhile is unknown",
			    lost);
	if (writer_counts(source->writer)->dropped_blocks)
		log_warning("some context switches and counters are not in the trace, because the "
			    "output did not keep up");
	if (source->counters.is_stuck)
		log_warning(
			"the kernel's counters stop early, because a thermal or frequency driver "
			"did not answer");
}

void system_source_free(struct system_source *source)
{
	if (!source)
		return;
	scheduling_free(source->scheduling);
	counter_sampler_done(&source->counters);
	writer_free(source->writer);
	free(source);
}
