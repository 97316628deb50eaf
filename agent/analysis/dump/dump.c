// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/dump/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>

#include "base/log.h"
#include "base/text.h"
#include "proto/read/reader.h"
#include "proto/trace.pb-c.h"

static void print_text_field(FILE *out, const char *key, const char *text)
{
	if (!text)
		return;

	json_t *string = text_to_json(text);
	AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY);
	AUTO_FREE char *safe = text_for_terminal(quoted);

	fprintf(out, " %s=%s", key, safe);
	json_decref(string);
}

static void print_nonzero_field(FILE *out, const char *key, uint64_t number)
{
	if (number)
		fprintf(out, " %s=%" PRIu64, key, number);
}

static void print_rails(FILE *out, struct wire payload)
{
	struct wire rest = payload, bytes;
	struct energy_data energy;

	while (power_rails_next_descriptor(&rest, &bytes)) {
		AUTO_MESSAGE Pf__RailDescriptor *descriptor = WIRE_UNPACK(rail_descriptor, bytes);

		if (!descriptor)
			continue;
		fprintf(out, "\n  descriptor index=%" PRIu32, descriptor->index);
		print_text_field(out, "name", descriptor->rail_name);
		print_text_field(out, "subsystem", descriptor->subsys_name);
		print_nonzero_field(out, "rate_hz", descriptor->sampling_rate);
	}
	for (rest = payload; power_rails_next_energy(&rest, &energy);) {
		fprintf(out, "\n  energy index=%" PRIu32 " uj=%" PRIu64, energy.index,
			energy.sum.uj);
		print_nonzero_field(out, "fj", energy.sum.fj);
		print_nonzero_field(out, "timestamp_ms", energy.timestamp_ms);
	}
}

static void print_annotation(FILE *out, const Pf__DebugAnnotation *annotation)
{
	AUTO_FREE char *key = text_for_terminal(annotation->name ?: "?");

	switch (annotation->value_case) {
	case PF__DEBUG_ANNOTATION__VALUE_BOOL_VALUE:
		fprintf(out, " %s=%s", key, annotation->bool_value ? "true" : "false");
		break;
	case PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE:
		fprintf(out, " %s=%" PRIu64, key, annotation->uint_value);
		break;
	case PF__DEBUG_ANNOTATION__VALUE_INT_VALUE:
		fprintf(out, " %s=%" PRId64, key, annotation->int_value);
		break;
	case PF__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE:
		fprintf(out, " %s=%.15g", key, annotation->double_value);
		break;
	case PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE:
		print_text_field(out, key, annotation->string_value);
		break;
	default:
		break;
	}
}

static void print_event(FILE *out, struct wire payload)
{
	static const char *const types[] = { "none", "begin", "end", "instant", "counter" };
	AUTO_MESSAGE Pf__TrackEvent *event = WIRE_UNPACK(track_event, payload);

	if (!event)
		return;
	fprintf(out, " type=%s", types[(size_t)event->type < COUNT_OF(types) ? event->type : 0]);
	print_nonzero_field(out, "track", event->track_uuid);
	print_text_field(out, "category", event->n_categories ? event->categories[0] : NULL);
	print_text_field(out, "name", event->name);
	if (event->has_double_counter_value)
		fprintf(out, " value=%.7g", event->double_counter_value);
	FOR_EACH(annotation, event->debug_annotations, event->n_debug_annotations)
		print_annotation(out, *annotation);
}

static void print_track(FILE *out, struct wire payload)
{
	AUTO_MESSAGE Pf__TrackDescriptor *track = WIRE_UNPACK(track_descriptor, payload);

	if (!track)
		return;
	print_nonzero_field(out, "uuid", track->uuid);
	print_nonzero_field(out, "parent", track->parent_uuid);
	print_text_field(out, "name", track->name);
}

static void print_clocks(FILE *out, struct wire payload)
{
	AUTO_MESSAGE Pf__ClockSnapshot *snapshot = WIRE_UNPACK(clock_snapshot, payload);

	if (!snapshot)
		return;
	print_nonzero_field(out, "primary", snapshot->primary_trace_clock);
	FOR_EACH(clock, snapshot->clocks, snapshot->n_clocks)
		fprintf(out, " clock%" PRIu32 "=%" PRIu64, (*clock)->clock_id, (*clock)->timestamp);
}

/* Prints only as many switches as every column has. */
static void print_switches(FILE *out, const Pf__CompactSched *columns)
{
	uint64_t time_ns = 0;

	for (size_t i = 0; i < columns->n_switch_timestamp && i < columns->n_switch_prev_state &&
			   i < columns->n_switch_next_pid && i < columns->n_switch_next_comm_index;
	     i++) {
		uint32_t name = columns->switch_next_comm_index[i];

		time_ns += columns->switch_timestamp[i];
		fprintf(out, "\n  switch time=%" PRIu64 " prev_state=%" PRId64 " tid=%" PRId32,
			time_ns, columns->switch_prev_state[i], columns->switch_next_pid[i]);
		print_text_field(out, "name",
				 name < columns->n_intern_table ? columns->intern_table[name]
								: NULL);
	}
}

static void print_ftrace_events(FILE *out, const void *message)
{
	const Pf__FtraceEventBundle *bundle = message;

	fprintf(out, " cpu=%" PRIu32, bundle->cpu);
	print_nonzero_field(out, "lost_events", bundle->lost_events != 0);
	print_nonzero_field(out, "events", bundle->n_event);
	if (bundle->compact_sched)
		print_switches(out, bundle->compact_sched);
}

static void print_process_tree(FILE *out, const void *message)
{
	const Pf__ProcessTree *tree = message;

	FOR_EACH(process, tree->processes, tree->n_processes) {
		fprintf(out, "\n  process pid=%" PRId32 " ppid=%" PRId32, (*process)->pid,
			(*process)->ppid);
		print_text_field(out, "name",
				 (*process)->n_cmdline ? (*process)->cmdline[0] : NULL);
	}
	FOR_EACH(thread, tree->threads, tree->n_threads) {
		fprintf(out, "\n  thread tid=%" PRId32 " pid=%" PRId32, (*thread)->tid,
			(*thread)->tgid);
		print_text_field(out, "name", (*thread)->name);
	}
}

static void print_sys_stats(FILE *out, const void *message)
{
	const Pf__SysStats *stats = message;

	FOR_EACH(irq, stats->num_irq, stats->n_num_irq)
		fprintf(out, "\n  interrupt irq=%" PRId32 " count=%" PRIu64, (*irq)->irq,
			(*irq)->count);
	FOR_EACH(cpu, stats->cpuidle_state, stats->n_cpuidle_state)
		FOR_EACH(state, (*cpu)->cpuidle_state_entry, (*cpu)->n_cpuidle_state_entry) {
			fprintf(out, "\n  idle cpu=%" PRIu32 " us=%" PRIu64, (*cpu)->cpu_id,
				(*state)->duration_us);
			print_text_field(out, "state", (*state)->state);
		}
	for (size_t cpu = 0; cpu < stats->n_cpufreq_khz; cpu++)
		fprintf(out, "\n  frequency cpu=%zu khz=%" PRIu32, cpu, stats->cpufreq_khz[cpu]);
	FOR_EACH(device, stats->devfreq, stats->n_devfreq) {
		fprintf(out, "\n  device_frequency value=%" PRIu64, (*device)->value);
		print_text_field(out, "name", (*device)->key);
	}
	FOR_EACH(zone, stats->thermal_zone, stats->n_thermal_zone) {
		fprintf(out, "\n  temperature celsius=%" PRIu64, (*zone)->temp);
		print_text_field(out, "type", (*zone)->type);
	}
}

static void print_perf_sample(FILE *out, const void *message)
{
	const Pf__PerfSample *sample = message;

	fprintf(out, " cpu=%" PRIu32 " pid=%" PRIu32 " tid=%" PRIu32, sample->cpu, sample->pid,
		sample->tid);
	print_nonzero_field(out, "stack", sample->callstack_iid);
}

static void print_packet(void *out, const struct packet *packet)
{
	static const struct kind {
		uint32_t field;
		const char *name;
		void (*print)(FILE *out, struct wire payload);
		/* Instead of `print`. A payload that is no such message is printed as "other". */
		const ProtobufCMessageDescriptor *type;
		void (*print_message)(FILE *out, const void *message);
	} kinds[] = {
		{ PACKET_POWER_RAILS, "power_rails", print_rails },
		{ PACKET_TRACK_EVENT, "track_event", print_event },
		{ PACKET_TRACK_DESCRIPTOR, "track_descriptor", print_track },
		{ PACKET_CLOCK_SNAPSHOT, "clock_snapshot", print_clocks },
		{ PACKET_FTRACE_EVENTS, "ftrace_events", NULL, &pf__ftrace_event_bundle__descriptor,
		  print_ftrace_events },
		{ PACKET_PROCESS_TREE, "process_tree", NULL, &pf__process_tree__descriptor,
		  print_process_tree },
		{ PACKET_SYS_STATS, "sys_stats", NULL, &pf__sys_stats__descriptor,
		  print_sys_stats },
		{ PACKET_PERF_SAMPLE, "perf_sample", NULL, &pf__perf_sample__descriptor,
		  print_perf_sample },
		{ 0, "other" },
	};
	const struct kind *kind = kinds;

	while (kind->field && kind->field != packet->kind)
		kind++;

	AUTO_MESSAGE ProtobufCMessage *message =
		kind->type ? protobuf_c_message_unpack(kind->type, NULL, wire_size(packet->payload),
						       packet->payload.at)
			   : NULL;

	if (kind->type && !message)
		kind = &kinds[COUNT_OF(kinds) - 1];
	fprintf(out, "%" PRIu64 " %s", packet->offset, kind->name);
	print_nonzero_field(out, "time", packet->timestamp);
	print_nonzero_field(out, "clock", packet->clock);
	print_nonzero_field(out, "sequence", packet->sequence);
	print_nonzero_field(out, "machine", packet->machine);
	if (packet->kind == PACKET_POWER_RAILS)
		fprintf(out, " session_uuid=%" PRIu64, packet->session_uuid);
	if (message)
		kind->print_message(out, message);
	else if (kind->print)
		kind->print(out, packet->payload);
	else
		fprintf(out, " field=%" PRIu32 " bytes=%zu", packet->kind,
			wire_size(packet->whole));
	fputc('\n', out);
}

static void warn_of_parse_error(void *out, enum parse_error parse_error, uint64_t offset,
				uint64_t size)
{
	AUTO_FREE char *message = reader_explain_parse_error(parse_error, offset, size);

	fflush(out);
	log_warning("%s", message);
}

/* When reading from a pipe, show the output so far before waiting for more input. */
static bool flush_output(void *out)
{
	return fflush(out) == 0 && !ferror(out);
}

int dump_trace(const char *path, FILE *out)
{
	AUTO_CLOSE int fd = reader_open(path);
	int error = fd < 0 ? fd
			   : reader_visit_packets(fd,
						  &(struct reader_visitor){ print_packet,
									    warn_of_parse_error,
									    flush_output },
						  out);

	if (!error || error == -ECANCELED)
		return 0;
	reader_log_error(path, error);
	return error;
}
