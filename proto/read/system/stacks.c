// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/stacks.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/temp_file.h"
#include "base/text.h"
#include "proto/read/system/timeline.h"
#include "proto/stacks.pb-c.h"

/* Beyond these, names are cut and stacks lose their outermost callers. */
#define MAX_NAME_BYTES 1024
#define MAX_DEPTH 1024

enum item_kind {
	ITEM_FUNCTION,
	ITEM_PATH,
	ITEM_MAPPING,
	ITEM_FRAME,
	ITEM_STACK,
};

struct stack_reader {
	struct trace_index *index;
	uint32_t machine;
	struct trace_stacks *stacks;
	struct timeline *timeline;
	/*
	 * Each sequence has a table of items. An item's key is its kind and its iid. Its value is
	 * the id of a stack for ITEM_STACK, and else of a name.
	 */
	struct intern_table sequences, *items;
	size_t item_tables, item_capacity;
};

static struct intern_table *items_of_sequence(struct stack_reader *reader, uint32_t sequence)
{
	struct interned *entry = intern(&reader->sequences, &sequence, sizeof(sequence));

	if (entry->id > reader->item_tables)
		PUSH(reader->items, reader->item_tables, reader->item_capacity) =
			(struct intern_table){};
	return &reader->items[entry->id - 1];
}

static void define_item(struct intern_table *items, enum item_kind kind, uint64_t iid, uint32_t id)
{
	intern(items, (uint64_t[]){ kind, iid }, 2 * sizeof(uint64_t))->value = id;
}

/* Returns 0 if the item is not defined. */
static uint32_t find_item(const struct intern_table *items, enum item_kind kind, uint64_t iid)
{
	const struct interned *item =
		intern_find(items, (uint64_t[]){ kind, iid }, 2 * sizeof(uint64_t));

	return item ? (uint32_t)item->value : 0;
}

/* Returns 0 for empty text. */
static uint32_t add_name(struct trace_stacks *stacks, const char *text)
{
	AUTO_FREE char *name = text_to_valid_utf8(text, MAX_NAME_BYTES);

	return *name ? intern_text(&stacks->names, name)->id : 0;
}

static void define_string(struct trace_stacks *stacks, struct intern_table *items,
			  enum item_kind kind, const Pf__InternedString *string)
{
	AUTO_FREE char *text = xasprintf("%.*s", (int)string->str.len,
					 string->str.len ? (const char *)string->str.data : "");

	if (kind == ITEM_PATH && *text && *text != '[') {
		char *file = xasprintf("[%s]", path_file_name(text));

		free(text);
		text = file;
	}
	define_item(items, kind, string->iid, add_name(stacks, text));
}

static void define_stack(struct trace_stacks *stacks, struct intern_table *items,
			 const Pf__Callstack *stack)
{
	uint32_t names[MAX_DEPTH];
	size_t depth = MIN(stack->n_frame_ids, MAX_DEPTH), skipped = stack->n_frame_ids - depth;

	for (size_t i = 0; i < depth; i++)
		names[i] = find_item(items, ITEM_FRAME, stack->frame_ids[skipped + i])
				   ?: add_name(stacks, "[unknown]");
	define_item(items, ITEM_STACK, stack->iid,
		    depth ? intern(&stacks->stacks, names, depth * sizeof(*names))->id : 0);
}

static void define_items(struct trace_stacks *stacks, struct intern_table *items, struct wire bytes)
{
	AUTO_MESSAGE Pf__InternedData *data = WIRE_UNPACK(interned_data, bytes);

	if (!data)
		return;
	FOR_EACH(string, data->function_names, data->n_function_names)
		define_string(stacks, items, ITEM_FUNCTION, *string);
	FOR_EACH(string, data->mapping_paths, data->n_mapping_paths)
		define_string(stacks, items, ITEM_PATH, *string);
	FOR_EACH(mapping, data->mappings, data->n_mappings) {
		size_t parts = (*mapping)->n_path_string_ids;

		define_item(
			items, ITEM_MAPPING, (*mapping)->iid,
			parts ? find_item(items, ITEM_PATH, (*mapping)->path_string_ids[parts - 1])
			      : 0);
	}
	FOR_EACH(frame, data->frames, data->n_frames)
		define_item(items, ITEM_FRAME, (*frame)->iid,
			    find_item(items, ITEM_FUNCTION, (*frame)->function_name_id)
				    ?: find_item(items, ITEM_MAPPING, (*frame)->mapping_id));
	FOR_EACH(stack, data->callstacks, data->n_callstacks)
		define_stack(stacks, items, *stack);
}

static void read_sample(struct stack_reader *reader, const struct packet *packet, struct wire bytes)
{
	AUTO_MESSAGE Pf__PerfSample *sample = WIRE_UNPACK(perf_sample, bytes);
	const struct trace_index *index = reader->index;
	int64_t time_ns = time_shifted(clocks_convert(&index->clocks, packet),
				       relay_clocks_offset_ns(&index->relays, packet->machine));

	if (!sample || !time_ns || !sample->tid || sample->tid > INT32_MAX)
		return;
	reader->stacks->sample_count++;
	timeline_add(reader->timeline,
		     &(struct timeline_event){
			     time_ns, .kind = sample->tid,
			     .value = find_item(items_of_sequence(reader, packet->sequence),
						ITEM_STACK, sample->callstack_iid) });
}

static void replace_text(char **kept, char *text)
{
	if (text) {
		free(*kept);
		*kept = text;
	}
}

static void read_event(struct trace_stacks *stacks, const struct packet *packet)
{
	struct trace_event event;

	if (!trace_event_open(&event, packet))
		return;
	if (event.id == EVENT_STACKS) {
		AUTO_FREE char *scope = trace_event_text(&event, ARG_SCOPE);

		stacks->is_whole_machine |= text_equal(scope, SYSTEM_SCOPE_MACHINE);
		stacks->is_cut_off = !trace_event_integer(&event, ARG_COMPLETE);
		stacks->period_ns =
			MAX(stacks->period_ns, trace_event_duration(&event, ARG_PERIOD_NS));
		stacks->lost_records +=
			(uint64_t)MAX(trace_event_integer(&event, ARG_LOST_RECORDS), 0);
		replace_text(&stacks->missing, trace_event_text(&event, ARG_REASON));
		replace_text(&stacks->event, trace_event_text(&event, ARG_METHOD));
	}
	trace_event_done(&event);
}

static void read_packet(void *context, const struct packet *packet)
{
	struct stack_reader *reader = context;
	struct wire rest = packet->whole, interned = {}, sample = {};
	struct wire_field field;
	bool is_cleared = packet->follows_loss;

	if (packet->machine != reader->machine || packet->kind == PACKET_POWER_RAILS)
		return;
	read_event(reader->stacks, packet);
	while (wire_next(&rest, &field)) {
		if (field.number == PACKET_SEQUENCE_FLAGS)
			is_cleared |= field.value & SEQUENCE_STATE_CLEARED;
		else if (field.number == PACKET_INTERNED_DATA && field.type == WIRE_BYTES)
			interned = field.bytes;
		else if (field.number == PACKET_PERF_SAMPLE && field.type == WIRE_BYTES)
			sample = field.bytes;
	}
	if (is_cleared)
		intern_table_done(items_of_sequence(reader, packet->sequence));
	if (interned.at)
		define_items(reader->stacks, items_of_sequence(reader, packet->sequence), interned);
	if (sample.at)
		read_sample(reader, packet, sample);
}

static void store_sorted_sample(void *file, const struct timeline_event *event)
{
	struct trace_stack_sample sample = { event->time_ns, (int32_t)event->kind, event->value };

	(void)fwrite(&sample, sizeof(sample), 1, file);
}

static int read_and_sort(struct stack_reader *reader)
{
	FILE *sorted = reader->stacks->sorted;

	reader->timeline = timeline_new(store_sorted_sample, NULL, sorted);

	int error = trace_index_packets(reader->index, read_packet, reader);

	error = timeline_finish(reader->timeline) ?: error;
	FOR_EACH(items, reader->items, reader->item_tables)
		intern_table_done(items);
	free(reader->items);
	intern_table_done(&reader->sequences);
	return error;
}

struct trace_stacks *trace_stacks_read(struct trace_index *index, uint32_t machine)
{
	struct trace_stacks *stacks = xcalloc(1, sizeof(*stacks));
	int fd = scratch_open();

	stacks->sorted = fd < 0 ? NULL : fdopen(fd, "w+");
	if (stacks->sorted && read_and_sort(&(struct stack_reader){ index, machine, stacks })) {
		trace_stacks_free(stacks);
		return NULL;
	}
	if (stacks->sorted && !fseek(stacks->sorted, 0, SEEK_SET) && !ferror(stacks->sorted))
		return stacks;
	log_error("cannot sort the stacks in %s: %s; set TMPDIR to a folder with room for them",
		  scratch_folder(), strerror(fd < 0 ? -fd : errno));
	trace_stacks_free(stacks);
	return NULL;
}

bool trace_stacks_next(struct trace_stacks *stacks, struct trace_stack_sample *sample)
{
	return fread(sample, sizeof(*sample), 1, stacks->sorted) == 1;
}

void trace_stacks_free(struct trace_stacks *stacks)
{
	if (!stacks)
		return;
	if (stacks->sorted)
		(void)fclose(stacks->sorted);
	intern_table_done(&stacks->names);
	intern_table_done(&stacks->stacks);
	free(stacks->missing);
	free(stacks->event);
	free(stacks);
}
