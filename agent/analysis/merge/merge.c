// SPDX-License-Identifier: Apache-2.0
/*
 * Rails are rewritten in railtrace's format, whoever recorded them. Other packets are copied with
 * new sequence ids, after the clock snapshots of all inputs. An input from another clock is moved
 * onto the first input's clock, which works only for rails and railtrace's own events.
 */
#include "agent/analysis/merge/merge.h"

#include <inttypes.h>

#include "agent/analysis/merge/alignment_search.h"
#include "agent/analysis/merge/alignment_wall.h"
#include "agent/analysis/merge/boot_split.h"
#include "agent/analysis/merge/merge_clocks.h"
#include "agent/analysis/merge/merge_events.h"
#include "base/alloc.h"
#include "base/log.h"
#include "proto/read/replay.h"
#include "proto/write/writer.h"

#define BLOCK_SIZE (64 * 1024)

/* What happens to a packet when the times of its trace are shifted to another clock. */
enum packet_action {
	ACTION_MOVE,
	/*
	 * The packet is not copied: it holds rails, which are written separately, or describes only
	 * the tracing session and machine that recorded it.
	 */
	ACTION_DROP,
	/* The packet cannot be shifted, since it may hold times in fields that we do not know. */
	ACTION_UNMOVABLE,
};

struct output_rail {
	struct writer *writer;
	size_t handle;
	int64_t last_ns;
};

struct merger {
	struct sink *sink;
	struct bytes block, packet;
	struct merge_ids ids;

	/* These belong to the input that is being copied. */
	struct trace_index *input;
	const struct alignment *alignment;
	struct output_rail *rails;
};

static void flush_block(struct merger *merger)
{
	if (merger->block.size)
		merger->sink->write(merger->sink,
				    &(struct block){ merger->block.data, merger->block.size });
	merger->block.size = 0;
}

/* Returns false for the track of a process or thread, whose ids belong to another machine. */
static bool is_machine_independent_track(struct wire descriptor)
{
	enum {
		UUID = 1,
		NAME = 2,
		PARENT = 5,
		COUNTER = 8
	};
	struct wire_field field;

	while (wire_next(&descriptor, &field))
		if (field.number != UUID && field.number != NAME && field.number != PARENT &&
		    field.number != COUNTER)
			return false;
	return true;
}

/* These events mean nothing without the context switches, which belong to one machine's CPUs. */
static bool is_system_event(const struct packet *packet)
{
	struct trace_event event;

	if (!trace_event_open(&event, packet))
		return false;
	trace_event_done(&event);
	return event.id >= EVENT_SYSTEM && event.id <= EVENT_COUNTERS_READ;
}

static enum packet_action action_when_shifting_times(const struct packet *packet)
{
	if (packet->machine)
		return ACTION_UNMOVABLE;
	switch (packet->kind) {
	case PACKET_TRACK_EVENT:
		return trace_event_kind(packet) == KIND_FOREIGN || is_system_event(packet)
			       ? ACTION_UNMOVABLE
			       : ACTION_MOVE;
	case PACKET_TRACK_DESCRIPTOR:
		return is_machine_independent_track(packet->payload) ? ACTION_MOVE
								     : ACTION_UNMOVABLE;
	case 0:
	case PACKET_POWER_RAILS:
	case PACKET_CLOCK_SNAPSHOT:
	case PACKET_SERVICE_EVENT:
	case PACKET_CONFIG:
	case PACKET_TRACE_STATS:
	case PACKET_SYNC_MARKER:
	case PACKET_SYSTEM_INFO:
	case PACKET_TRACE_UUID:
		return ACTION_DROP;
	default:
		/* Drop the other packets of Perfetto's traced, which describe only its session. */
		return packet->sequence == SERVICE_SEQUENCE ? ACTION_DROP : ACTION_UNMOVABLE;
	}
}

static bool should_copy_packet(const struct merger *merger, const struct packet *packet)
{
	if (alignment_shifts_times(merger->alignment))
		return action_when_shifting_times(packet) == ACTION_MOVE;
	/*
	 * Skip traced's service events. They make Perfetto sort only within time windows, so it
	 * would drop a later input as too old.
	 */
	return packet->kind != PACKET_POWER_RAILS && packet->kind != PACKET_SERVICE_EVENT &&
	       !is_built_in_snapshot(packet);
}

/* Appends the field's replacement, if any. Returns false if the field is copied unchanged. */
static bool rewrite_field(struct merger *merger, const struct packet *packet,
			  const struct wire_field *field)
{
	switch (field->number) {
	case PACKET_SEQUENCE:
		return true;
	case PACKET_TRACK_EVENT:
		return merge_rewrite_event(&merger->packet, packet, &merger->ids,
					   merger->alignment);
	case PACKET_TIMESTAMP:
		if (!alignment_shifts_times(merger->alignment) || !field->value ||
		    field->value > MAX_TRACE_TIME_NS)
			return false;
		wire_put_number(&merger->packet, PACKET_TIMESTAMP,
				(uint64_t)alignment_convert_time_clamped(merger->alignment,
									 (int64_t)field->value)
					.ns);
		return true;
	default:
		return false;
	}
}

static void copy_packet(void *context, const struct packet *packet)
{
	struct merger *merger = context;
	struct wire rest = packet->whole;
	struct wire_field field;

	if (!should_copy_packet(merger, packet))
		return;
	merger->packet.size = 0;
	for (const uint8_t *start = rest.at; wire_next(&rest, &field); start = rest.at)
		if (!rewrite_field(merger, packet, &field))
			bytes_append(&merger->packet, start, (size_t)(rest.at - start));
	wire_put_number(&merger->packet, PACKET_SEQUENCE,
			merge_ids_map_sequence(&merger->ids, packet));

	/* The output's primary clock is BOOTTIME, whatever this input's was. */
	uint32_t clock = clocks_id_of(&merger->input->clocks, packet);

	if (packet->timestamp && !packet->clock && clock != CLOCK_ID_BOOTTIME)
		wire_put_number(&merger->packet, PACKET_CLOCK, clock);
	wire_put_bytes(&merger->block, TRACE_PACKET_FIELD, merger->packet.data,
		       merger->packet.size);
	if (merger->block.size >= BLOCK_SIZE)
		flush_block(merger);
}

static void copy_sample(void *context, const struct sample *sample)
{
	struct merger *merger = context;
	struct output_rail *rail = &merger->rails[sample->rail];
	int64_t time_ns = alignment_convert_time_clamped(merger->alignment, sample->time_ns).ns;

	if (time_ns <= rail->last_ns)
		return;

	/*
	 * Write a remote machine's samples on that machine's own clock, since the packets that
	 * relate it to the host's clock are copied too.
	 */
	uint32_t machine = merger->input->rails.all[sample->rail]->machine;

	writer_write_sample(rail->writer, rail->handle,
			    time_ns - relay_clocks_offset_ns(&merger->input->relays, machine),
			    sample_energy(sample));
	rail->last_ns = time_ns;
}

/*
 * Records how the current input was aligned. Rails that an earlier merge aligned keep the clock
 * that it gave them.
 */
static void write_alignment_events(struct merger *merger)
{
	const struct trace_rails *rails = &merger->input->rails;
	AUTO_FREE uint64_t *uuids = xcalloc(rails->count, sizeof(*uuids));
	size_t count = 0;

	for (size_t i = 0; i < rails->count; i++) {
		const struct output_rail *output = &merger->rails[i];

		if (output->handle % WRITER_RAILS_PER_UUID == 0 &&
		    rails->all[i]->machine_clock == OWN_CLOCK)
			uuids[count++] = writer_session_uuid(output->writer, output->handle);
	}
	merge_write_alignment(merger->sink, merge_ids_new_sequence(&merger->ids), merger->alignment,
			      uuids, count);
}

static int copy_rails(struct merger *merger)
{
	const struct trace_rails *rails = &merger->input->rails;
	AUTO_FREE struct output_rail *outputs = xcalloc(rails->count, sizeof(*outputs));

	/* The rails of one uuid are listed together, and share a writer. */
	for (size_t i = 0; i < rails->count; i++) {
		const struct trace_rail *rail = rails->all[i];

		if (i && rail->uuid == rails->all[i - 1]->uuid &&
		    rail->machine == rails->all[i - 1]->machine) {
			outputs[i].writer = outputs[i - 1].writer;
		} else {
			outputs[i].writer = writer_new(merger->sink, ROOT_TRACK_NAME);
			writer_set_identity(
				outputs[i].writer,
				merge_ids_map_uuid(&merger->ids, rail->machine, rail->uuid),
				merge_ids_new_sequence(&merger->ids), rail->machine);
		}
		outputs[i].handle = writer_add_rail(outputs[i].writer, rail->own_name ?: rail->name,
						    rail->subsystem, rail->rate_hz);
	}
	merger->rails = outputs;
	if (alignment_shifts_times(merger->alignment))
		write_alignment_events(merger);

	int error = trace_replay(merger->input, copy_sample, merger);

	FOR_EACH(output, outputs, rails->count) {
		if (output->handle != 0)
			continue;
		writer_commit(output->writer);
		writer_free(output->writer);
	}
	merger->rails = NULL;
	return error;
}

static void count_unshiftable_packet(void *count, const struct packet *packet)
{
	*(uint64_t *)count += action_when_shifting_times(packet) == ACTION_UNMOVABLE;
}

/* Sets `unmovable` to the number of packets that cannot be shifted and would be left out. */
static int check_times_can_be_shifted(const struct merge_input *input,
				      const struct trace_index *reference, uint64_t *unmovable)
{
	struct trace_index *trace = input->trace;

	if (!trace_time_extent(trace).last_ns)
		return alignment_log_failure(
			trace, &input->request, "only rails and marks can be moved, and %s",
			trace_time_extent(reference).last_ns ? "it has none; name it first"
							     : "neither file has any");
	FOR_EACH(group, trace->rails.groups, trace->rails.group_count)
		if ((*group)->machine)
			return alignment_log_failure(
				trace, &input->request,
				"it has the rails of several machines; name it first");

	int error = trace_index_packets(trace, count_unshiftable_packet, unmovable);

	if (error || !*unmovable || input->rails_only)
		return error;
	return alignment_log_failure(trace, &input->request,
				     "it has %" PRIu64
				     " packets of other data sources, whose times must "
				     "stay; name it first, or leave them out with --rails-only",
				     *unmovable);
}

static int align_input_to_reference(const struct merge_input *inputs, size_t count, size_t number,
				    const struct trace_index *reference,
				    struct alignment *alignment)
{
	const struct merge_input *input = &inputs[number];
	struct aligner aligner = { alignment,	    input->trace, reference,
				   &input->request, inputs,	  count };
	uint64_t unmovable = 0;
	int error = check_times_can_be_shifted(input, reference, &unmovable)
			    ?: alignment_find(&aligner);

	if (error) {
		alignment_done(alignment);
		*alignment = (struct alignment){};
	} else if (unmovable) {
		log_info("left out %" PRIu64 " packets of other data sources in %s", unmovable,
			 input->trace->path);
	}
	return error;
}

/*
 * Returns true if the user gave --same-clock for this input. Its boot id and boot date are then not
 * used to align other inputs.
 */
static bool has_same_clock_flag(const struct merge_input *inputs, size_t number)
{
	return number && inputs[number].request.same_clock;
}

/*
 * Aligns an input that has no alignment option, and never fails. The input is moved only if an
 * earlier, unmoved input shows that it is from another clock. Returns true if it is left unmoved
 * although it may be from another clock. `misaligned` has that result for earlier inputs.
 */
static bool align_automatically(const struct merge_input *inputs, size_t count, size_t number,
				struct alignment *alignments, const bool *misaligned)
{
	const struct trace_index *trace = inputs[number].trace, *other_clock = NULL;

	for (size_t i = 0; i < number; i++) {
		const struct trace_index *earlier = inputs[i].trace;

		if (alignment_shifts_times(&alignments[i]))
			continue;

		enum clock_relation relation = clock_relation_of(trace, earlier);

		/* Do not shift this input, since an earlier one from the same boot was not. */
		if (relation == RELATION_SAME_BOOT) {
			if (misaligned[i])
				log_warning("the times of %s are left as they are too, since it is "
					    "from the same boot as %s",
					    trace->path, earlier->path);
			else
				alignment_warn_if_boot_dates_differ(trace, earlier);
			return misaligned[i];
		}
		if (relation == RELATION_OTHER_CLOCK && !misaligned[i] &&
		    !has_same_clock_flag(inputs, i))
			other_clock = other_clock ?: earlier;
	}
	if (other_clock)
		return align_input_to_reference(inputs, count, number, other_clock,
						&alignments[number]) != 0;
	for (size_t i = 0; i < number; i++)
		if (!alignment_shifts_times(&alignments[i]) && !misaligned[i] &&
		    !has_same_clock_flag(inputs, i) &&
		    alignment_warn_if_boot_dates_differ(trace, inputs[i].trace))
			return true;
	return false;
}

static int align_inputs(const struct merge_input *inputs, size_t count,
			struct alignment *alignments)
{
	AUTO_FREE bool *misaligned = xcalloc(count, sizeof(*misaligned));
	int error = 0;

	for (size_t i = 1; i < count && !error; i++) {
		if (alignment_is_requested(&inputs[i].request))
			error = align_input_to_reference(inputs, count, i, inputs[0].trace,
							 &alignments[i]);
		else if (!inputs[i].request.same_clock)
			misaligned[i] =
				align_automatically(inputs, count, i, alignments, misaligned);
	}
	return error;
}

/* Skips the inputs whose times are shifted, since their snapshots describe other clocks. */
static int append_clock_snapshots(struct merger *merger, const struct merge_input *inputs,
				  size_t count, const struct alignment *alignments)
{
	AUTO_FREE struct trace_index **staying = xcalloc(count, sizeof(*staying));
	size_t staying_count = 0;

	for (size_t i = 0; i < count; i++)
		if (!alignment_shifts_times(&alignments[i]))
			staying[staying_count++] = inputs[i].trace;
	return merge_clock_snapshots(staying, staying_count, SERVICE_SEQUENCE, &merger->block);
}

static int copy_input(struct merger *merger)
{
	int error = trace_index_packets(merger->input, copy_packet, merger);

	flush_block(merger);
	return error ?: copy_rails(merger);
}

static int align_and_copy(const struct merge_input *inputs, size_t count, struct sink *sink)
{
	AUTO_FREE struct alignment *alignments = xcalloc(count, sizeof(*alignments));
	struct merger merger = { sink };
	int error = align_inputs(inputs, count, alignments)
			    ?: append_clock_snapshots(&merger, inputs, count, alignments);

	for (size_t i = 0; i < count && !error; i++) {
		merger.input = inputs[i].trace;
		merger.alignment = &alignments[i];
		error = copy_input(&merger);
		merge_ids_next_input(&merger.ids);
	}
	FOR_EACH(alignment, alignments, count)
		alignment_done(alignment);
	merge_ids_done(&merger.ids);
	bytes_done(&merger.block);
	bytes_done(&merger.packet);
	return error;
}

int merge_traces(const struct merge_input *inputs, size_t count, struct sink *sink)
{
	struct boot_inputs boots = {};
	int error = 0;

	FOR_EACH(input, inputs, count)
		error = error ?: boot_inputs_add(&boots, input);
	error = error ?: align_and_copy(boots.all, boots.count, sink);
	boot_inputs_done(&boots);
	return error;
}
