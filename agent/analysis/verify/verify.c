// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/verify/verify.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "proto/power_rails.pb-c.h"
#include "proto/read/replay.h"
#include "proto/system.pb-c.h"

enum {
	PERFETTO_MAX_INDEX = 256,
	PERFETTO_MAX_CPUS = 1024,
	MAX_PRINTED = 100,
};

enum rule {
	RULE_WHOLE,
	RULE_DESCRIBED,
	RULE_INDEX,
	RULE_ONE_NAME,
	RULE_UNIQUE_NAME,
	RULE_TIMED,
	RULE_DISTINCT_TIMES,
	RULE_NEVER_FALLS,
	RULE_SWITCH_COLUMNS,
	RULE_CPU_NUMBER,
	/* The rest are railtrace's own conventions. A trace that breaks them is still valid. */
	RULE_UUID,
	RULE_BOOTTIME,
	RULE_HAS_ENERGY,
	RULE_DESCRIPTOR_FIRST,
	RULE_SWITCH_ORDER,
	RULE_COUNT,
};

static const char *const rule_messages[RULE_COUNT] = {
	[RULE_WHOLE] = "the file is not whole",
	[RULE_DESCRIBED] = "energy has no descriptor",
	[RULE_INDEX] = "an index is above 256, so Perfetto skips it",
	[RULE_ONE_NAME] = "one index has two names",
	[RULE_UNIQUE_NAME] = "two rails of one uuid share a name",
	[RULE_TIMED] = "a sample has no time, or one on an unknown clock",
	[RULE_DISTINCT_TIMES] = "two samples share a time",
	[RULE_NEVER_FALLS] = "energy falls",
	[RULE_SWITCH_COLUMNS] = "the columns of context switches do not match",
	[RULE_CPU_NUMBER] = "a CPU's number is missing or above 1023, which Perfetto rejects",
	[RULE_UUID] = "rails have no session_uuid",
	[RULE_BOOTTIME] = "rails are not timed by their packet on clock 6",
	[RULE_HAS_ENERGY] = "a rails packet has no energy",
	[RULE_DESCRIPTOR_FIRST] = "energy comes before its descriptor",
	[RULE_SWITCH_ORDER] = "a CPU's context switches go back in time",
};

struct rail_state {
	bool described, has_sample;
	struct sample last;
};

struct verifier {
	struct trace_index *index;
	bool strict;
	FILE *out;
	struct rail_state *rails;
	/* Each CPU's last switch, and the writer that it came from. */
	struct {
		uint32_t machine, sequence;
		uint64_t time_ns;
	} cpus[PERFETTO_MAX_CPUS];
	uint64_t problems[RULE_COUNT], notes[RULE_COUNT];
};

static void report_problem(struct verifier *verifier, enum rule rule, uint64_t offset,
			   const char *about)
{
	AUTO_FREE char *safe = about ? text_for_terminal(about) : NULL;

	if (verifier->problems[rule]++ < MAX_PRINTED)
		fprintf(verifier->out, "byte %" PRIu64 ": %s%s%s\n", offset, rule_messages[rule],
			safe ? ": " : "", safe ?: "");
}

/*
 * Reports a problem if the convention applies or --strict is set. Otherwise prints one note for
 * each rule, since Android's traces break these conventions in every packet.
 */
static void report_broken_convention(struct verifier *verifier, bool applies, enum rule rule,
				     uint64_t offset, const char *about)
{
	if (applies || verifier->strict)
		report_problem(verifier, rule, offset, about);
	else if (!verifier->notes[rule]++)
		fprintf(verifier->out, "byte %" PRIu64 ": note: %s\n", offset, rule_messages[rule]);
}

static bool is_recorded_by_railtrace(const struct trace_rail *rail)
{
	return rail && rail->note && rail->note->stream;
}

static void check_descriptors(struct verifier *verifier, const struct rail_group *group,
			      const struct packet *packet)
{
	struct wire rest = packet->payload, bytes;

	while (power_rails_next_descriptor(&rest, &bytes)) {
		AUTO_MESSAGE Pf__RailDescriptor *descriptor = WIRE_UNPACK(rail_descriptor, bytes);
		const struct trace_rail *rail =
			descriptor ? rail_group_find(group, descriptor->index) : NULL;
		AUTO_FREE char *name = descriptor ? trace_text(descriptor->rail_name) : NULL;

		if (!descriptor)
			report_problem(verifier, RULE_WHOLE, packet->offset,
				       "a descriptor is malformed");
		else if (descriptor->index > PERFETTO_MAX_INDEX)
			report_problem(verifier, RULE_INDEX, packet->offset, name);
		if (rail && name && *name && !text_equal(name, rail->own_name)) {
			AUTO_FREE char *both = xasprintf("%s and %s", rail->own_name, name);

			report_problem(verifier, RULE_ONE_NAME, packet->offset, both);
		}
		if (rail && rail->samples)
			verifier->rails[rail->number].described = true;
	}
}

static bool columns_match(const Pf__CompactSched *columns)
{
	size_t count = columns->n_switch_timestamp;

	FOR_EACH(name, columns->switch_next_comm_index, columns->n_switch_next_comm_index)
		if (*name >= columns->n_intern_table)
			return false;
	return columns->n_switch_prev_state == count && columns->n_switch_next_pid == count &&
	       columns->n_switch_next_prio == count && columns->n_switch_next_comm_index == count;
}

static void check_switches(struct verifier *verifier, const struct packet *packet)
{
	AUTO_MESSAGE Pf__FtraceEventBundle *bundle =
		WIRE_UNPACK(ftrace_event_bundle, packet->payload);
	const Pf__CompactSched *columns = bundle ? bundle->compact_sched : NULL;

	if (!columns || !columns->n_switch_timestamp)
		return;
	if (!columns_match(columns))
		report_problem(verifier, RULE_SWITCH_COLUMNS, packet->offset, NULL);
	if (!bundle->has_cpu || bundle->cpu >= PERFETTO_MAX_CPUS) {
		report_problem(verifier, RULE_CPU_NUMBER, packet->offset, NULL);
		return;
	}

	typeof(*verifier->cpus) *last = &verifier->cpus[bundle->cpu];

	if (last->machine == packet->machine && last->sequence == packet->sequence &&
	    columns->switch_timestamp[0] < last->time_ns)
		report_broken_convention(verifier, false, RULE_SWITCH_ORDER, packet->offset, NULL);
	*last = (typeof(*last)){ packet->machine, packet->sequence };
	FOR_EACH(step_ns, columns->switch_timestamp, columns->n_switch_timestamp)
		last->time_ns += *step_ns;
}

static void check_packet(void *context, const struct packet *packet)
{
	struct verifier *verifier = context;

	if (packet->kind == PACKET_FTRACE_EVENTS)
		check_switches(verifier, packet);
	if (packet->kind != PACKET_POWER_RAILS)
		return;

	uint64_t uuid = packet->session_uuid;
	const struct rail_group *group =
		trace_rails_group(&verifier->index->rails, packet->machine, uuid);
	int64_t packet_ns = clocks_convert(&verifier->index->clocks, packet);
	bool ours = is_recorded_by_railtrace(rail_group_find(group, 0)), has_energy = false,
	     own_times = false;
	struct wire rest = packet->payload;
	struct energy_data energy;

	check_descriptors(verifier, group, packet);
	while (power_rails_next_energy(&rest, &energy)) {
		const struct trace_rail *rail = rail_group_find(group, energy.index);

		has_energy = true;
		own_times |= energy.has_timestamp_ms;
		if (!sample_time_ns(&energy, packet_ns))
			report_problem(verifier, RULE_TIMED, packet->offset,
				       rail ? rail->own_name : NULL);
		else if (!rail || !rail->own_name)
			report_problem(verifier, RULE_DESCRIBED, packet->offset,
				       rail ? rail->name : NULL);
		else if (rail->samples && !verifier->rails[rail->number].described)
			report_broken_convention(verifier, ours, RULE_DESCRIPTOR_FIRST,
						 packet->offset, rail->name);
	}
	if (!uuid)
		report_broken_convention(verifier, ours, RULE_UUID, packet->offset, NULL);
	if (!has_energy)
		report_broken_convention(verifier, ours, RULE_HAS_ENERGY, packet->offset, NULL);
	else if (own_times || packet->clock != CLOCK_ID_BOOTTIME)
		report_broken_convention(verifier, ours, RULE_BOOTTIME, packet->offset, NULL);
}

static void check_sample(void *context, const struct sample *sample)
{
	struct verifier *verifier = context;
	const struct trace_rail *rail = verifier->index->rails.all[sample->rail];
	struct rail_state *state = &verifier->rails[sample->rail];
	const struct sample *last = &state->last;

	/*
	 * A Pixel phone repeats a reading and its timestamp when it is polled too fast, so an exact
	 * repeat is allowed in other programs' traces.
	 */
	if (state->has_sample && sample->time_ns == last->time_ns)
		report_broken_convention(
			verifier,
			is_recorded_by_railtrace(rail) ||
				energy_sum_less(sample_energy(last), sample_energy(sample)),
			RULE_DISTINCT_TIMES, sample->offset, rail->name);
	else if (state->has_sample && energy_sum_less(sample_energy(sample), sample_energy(last)))
		report_problem(verifier, RULE_NEVER_FALLS, sample->offset, rail->name);
	state->has_sample = true;
	state->last = *sample;
}

static void check_rail_names_are_unique(struct verifier *verifier)
{
	const struct trace_rails *rails = &verifier->index->rails;

	/* The rails of one uuid are listed together. */
	for (size_t i = 0; i < rails->count; i++) {
		const struct trace_rail *rail = rails->all[i];

		for (size_t j = i; j-- && rails->all[j]->uuid == rail->uuid &&
				   rails->all[j]->machine == rail->machine;) {
			if (text_equal(rails->all[j]->own_name, rail->own_name)) {
				report_problem(verifier, RULE_UNIQUE_NAME, rail->offset,
					       rail->own_name);
				break;
			}
		}
	}
}

static int print_summary(const struct verifier *verifier)
{
	const struct trace_rails *rails = &verifier->index->rails;
	uint64_t problems = 0, samples = 0;

	for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
		problems += verifier->problems[rule];
		if (verifier->problems[rule] > MAX_PRINTED)
			fprintf(verifier->out, "and %" PRIu64 " more times: %s\n",
				verifier->problems[rule] - MAX_PRINTED, rule_messages[rule]);
	}
	FOR_EACH(rail, rails->all, rails->count)
		samples += (*rail)->samples;
	if (!rails->count)
		fputs("The trace has no samples of power rails.\n", verifier->out);
	else
		fprintf(verifier->out, "Rails: %zu. Samples: %" PRIu64 ". Problems: %" PRIu64 ".\n",
			rails->count, samples, problems);
	return problems || !rails->count;
}

int verify_trace(struct trace_index *index, bool strict, FILE *out)
{
	AUTO_FREE struct rail_state *rails = xcalloc(index->rails.count, sizeof(*rails));
	struct verifier verifier = { index, strict, out, rails };

	FOR_EACH(parse_error, index->parse_errors,
		 MIN(index->parse_error_count, INDEX_MAX_PARSE_ERRORS)) {
		AUTO_FREE char *message = reader_explain_parse_error(
			parse_error->parse_error, parse_error->offset, parse_error->size);

		report_problem(&verifier, RULE_WHOLE, parse_error->offset, message);
	}
	verifier.problems[RULE_WHOLE] = index->parse_error_count;
	check_rail_names_are_unique(&verifier);
	int r = trace_index_packets(index, check_packet, &verifier);

	return r ?: trace_replay(index, check_sample, &verifier) ?: print_summary(&verifier);
}
