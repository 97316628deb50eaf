// SPDX-License-Identifier: Apache-2.0
/*
 * Rails are written anew, in time order and by railtrace's conventions, whoever recorded them.
 * All else is copied with new sequence ids, after the clock snapshots of all inputs.
 */
#include "agent/analysis/merge.h"

#include "agent/analysis/merge_clocks.h"
#include "agent/analysis/replay.h"
#include "base/alloc.h"
#include "base/order.h"
#include "proto/writer.h"

enum {
	BLOCK_SIZE = 64 * 1024,
	/* traced's own. Only the first input keeps it. */
	SERVICE_SEQUENCE = 1,
};

/* An id of one input, and what it becomes. */
struct renaming {
	uint32_t machine;
	uint64_t from, to;
};

struct output_rail {
	struct writer *writer;
	size_t handle;
	int64_t last_ns;
};

struct merger {
	struct sink *sink;
	struct bytes block, packet;
	uint32_t last_sequence;
	/* The uuids that the output has so far. */
	void *used_uuids;

	/* Of the input at hand. */
	struct trace_index *input;
	bool is_first;
	void *sequences, *uuids;
	struct output_rail *rails;
};

static int by_old_id(const void *first, const void *second)
{
	const struct renaming *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->from, b->from);
}

static uint64_t renamed(void *const *tree, uint32_t machine, uint64_t from)
{
	const struct renaming *renaming =
		tree_find(tree, &(struct renaming){ machine, from }, by_old_id);

	return renaming ? renaming->to : 0;
}

static uint64_t rename_id(void **tree, uint32_t machine, uint64_t from, uint64_t to)
{
	struct renaming *renaming = xcalloc(1, sizeof(*renaming));

	*renaming = (struct renaming){ machine, from, to };
	tree_add(tree, renaming, by_old_id);
	return to;
}

static uint64_t sequence_of(struct merger *merger, const struct packet *packet)
{
	if (merger->is_first && packet->sequence == SERVICE_SEQUENCE)
		return SERVICE_SEQUENCE;
	return renamed(&merger->sequences, packet->machine, packet->sequence)
		       ?: rename_id(&merger->sequences, packet->machine, packet->sequence,
				    ++merger->last_sequence);
}

/* A stream keeps its uuid, unless it has none or an earlier input has the same. */
static uint64_t uuid_of(struct merger *merger, uint32_t machine, uint64_t old)
{
	uint64_t uuid = renamed(&merger->uuids, machine, old);

	if (uuid)
		return uuid;
	/* Perfetto goes by the low half alone. The high half keeps namesakes in the inputs' order.
	 */
	for (uuid = old; !(uint32_t)uuid || renamed(&merger->used_uuids, 0, (uint32_t)uuid);)
		uuid = (uint64_t)merger->last_sequence << 48 | (random_uuid() & UINT32_MAX);
	rename_id(&merger->used_uuids, 0, (uint32_t)uuid, uuid);
	return rename_id(&merger->uuids, machine, old, uuid);
}

static void flush(struct merger *merger)
{
	if (merger->block.size)
		merger->sink->write(merger->sink,
				    &(struct block){ merger->block.data, merger->block.size });
	merger->block.size = 0;
}

/* Our own events name their rails by uuid. Gives false if the payload can stay as it is. */
static bool put_renamed_event(struct merger *merger, const struct packet *packet)
{
	struct trace_event event;

	if (!trace_event_open(&event, packet))
		return false;

	Pf__DebugAnnotation *uuid = trace_event_find(&event, "session_uuid");
	bool has_uuid = uuid && uuid->value_case == PF__DEBUG_ANNOTATION__VALUE_UINT_VALUE;

	if (has_uuid) {
		uuid->uint_value = uuid_of(merger, packet->machine, uuid->uint_value);

		AUTO_FREE uint8_t *packed =
			xcalloc(pf__track_event__get_packed_size(event.message), 1);

		wire_put_bytes(&merger->packet, PACKET_TRACK_EVENT, packed,
			       pf__track_event__pack(event.message, packed));
	}
	trace_event_done(&event);
	return has_uuid;
}

static void copy_packet(void *context, const struct packet *packet)
{
	struct merger *merger = context;
	struct wire rest = packet->whole;
	struct wire_field field;

	/* Service events would make Perfetto sort in windows, and drop a later input as too old. */
	if (packet->kind == PACKET_POWER_RAILS || packet->kind == PACKET_SERVICE_EVENT ||
	    merge_clocks_takes(packet))
		return;
	merger->packet.size = 0;
	for (const uint8_t *start = rest.at; wire_next(&rest, &field); start = rest.at)
		if (field.number != PACKET_SEQUENCE &&
		    (field.number != PACKET_TRACK_EVENT || !put_renamed_event(merger, packet)))
			bytes_append(&merger->packet, start, (size_t)(rest.at - start));
	wire_put_number(&merger->packet, PACKET_SEQUENCE, sequence_of(merger, packet));

	/* The output's primary clock is BOOTTIME, whatever this input's was. */
	uint32_t clock = clocks_id_of(&merger->input->clocks, packet);

	if (packet->timestamp && !packet->clock && clock != CLOCK_ID_BOOTTIME)
		wire_put_number(&merger->packet, PACKET_CLOCK, clock);
	wire_put_bytes(&merger->block, TRACE_PACKET_FIELD, merger->packet.data,
		       merger->packet.size);
	if (merger->block.size >= BLOCK_SIZE)
		flush(merger);
}

static void copy_sample(void *context, const struct sample *sample)
{
	struct output_rail *rail = &((struct merger *)context)->rails[sample->rail];

	if (sample->time_ns > rail->last_ns)
		writer_sample(rail->writer, rail->handle, sample->time_ns, sample->energy_uj);
	rail->last_ns = sample->time_ns;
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
			outputs[i].writer = writer_new(merger->sink, "railtrace");
			writer_set_identity(outputs[i].writer,
					    uuid_of(merger, rail->machine, rail->uuid),
					    ++merger->last_sequence, rail->machine);
		}
		outputs[i].handle = writer_add_rail(outputs[i].writer, rail->own_name ?: rail->name,
						    rail->subsystem, rail->rate_hz);
	}
	merger->rails = outputs;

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

int merge_traces(struct trace_index *const *inputs, size_t count, struct sink *sink)
{
	struct merger merger = { sink, .last_sequence = SERVICE_SEQUENCE };
	int error = merge_clocks(inputs, count, SERVICE_SEQUENCE, &merger.block);

	for (size_t i = 0; i < count && !error; i++) {
		merger.input = inputs[i];
		merger.is_first = i == 0;
		error = trace_index_packets(inputs[i], copy_packet, &merger);
		flush(&merger);
		error = error ?: copy_rails(&merger);
		tdestroy(merger.sequences, free);
		tdestroy(merger.uuids, free);
		merger.sequences = merger.uuids = NULL;
	}
	tdestroy(merger.used_uuids, free);
	bytes_done(&merger.block);
	bytes_done(&merger.packet);
	return error;
}
