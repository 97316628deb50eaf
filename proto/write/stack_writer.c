// SPDX-License-Identifier: Apache-2.0
#include "proto/write/stack_writer.h"

#include <string.h>

#include "base/alloc.h"
#include "proto/intern.h"
#include "proto/packet.h"

enum {
	CPU_MODE_KERNEL = 1,
	CPU_MODE_USER = 2,
	/* More than a sample needs beside its frames, with its time and its ids. */
	SAMPLE_BOUND = 80,
	/* More than the ids and tags that one frame needs. */
	FRAME_MARGIN = 80,
	/* A stack loses its outermost callers beyond this size, so that it fits a file's block. */
	MAX_STACK_BYTES = 60 * 1024,
};

/* An item keeps its id for the whole trace. Its `value` is the last block that defined it. */
struct stack_writer {
	struct writer *writer;
	struct intern_table functions, modules, frames, stacks;
	uint64_t block;
};

/* Adds a message to a repeated field of the interned data, and returns it. */
#define ADD_ITEM(data, field, type, id)                                  \
	({                                                               \
		typeof(*(data)->field) item = xcalloc(1, sizeof(*item)); \
		pf__##type##__init(item);                                \
		item->has_iid = true;                                    \
		item->iid = (id);                                        \
		APPEND((data)->field, (data)->n_##field) = item;         \
	})

/* Returns true only the first time in each block. */
static bool claim_definition(const struct stack_writer *self, struct interned *entry)
{
	bool is_due = entry->value != self->block;

	entry->value = self->block;
	return is_due;
}

static void set_string(Pf__InternedString *string, const char *text)
{
	string->has_str = true;
	string->str = (ProtobufCBinaryData){ strlen(text), (uint8_t *)xstrdup(text) };
}

static uint32_t define_function(struct stack_writer *self, Pf__InternedData *data, const char *name)
{
	struct interned *entry = intern_text(&self->functions, name);

	if (claim_definition(self, entry))
		set_string(ADD_ITEM(data, function_names, interned_string, entry->id), name);
	return entry->id;
}

static uint32_t define_module(struct stack_writer *self, Pf__InternedData *data, const char *path)
{
	struct interned *entry = intern_text(&self->modules, path);

	if (claim_definition(self, entry)) {
		Pf__Mapping *mapping = ADD_ITEM(data, mappings, mapping, entry->id);

		APPEND(mapping->path_string_ids, mapping->n_path_string_ids) = entry->id;
		set_string(ADD_ITEM(data, mapping_paths, interned_string, entry->id),
			   path + (*path == '/'));
	}
	return entry->id;
}

static uint32_t define_frame(struct stack_writer *self, Pf__InternedData *data,
			     const struct stack_frame *source)
{
	uint32_t function = source->function ? define_function(self, data, source->function) : 0;
	uint32_t module = define_module(self, data, source->module);
	struct interned *entry = intern_pair(&self->frames, function, module);

	if (claim_definition(self, entry)) {
		Pf__StackFrame *frame = ADD_ITEM(data, frames, stack_frame, entry->id);

		frame->has_function_name_id = function != 0;
		frame->function_name_id = function;
		frame->has_mapping_id = true;
		frame->mapping_id = module;
	}
	return entry->id;
}

static uint32_t define_stack(struct stack_writer *self, Pf__InternedData *data,
			     const struct stack_frame *frames, size_t depth)
{
	uint32_t ids[STACK_MAX_DEPTH];

	for (size_t i = 0; i < depth; i++)
		ids[i] = define_frame(self, data, &frames[depth - 1 - i]);

	struct interned *entry = intern(&self->stacks, ids, depth * sizeof(*ids));

	if (claim_definition(self, entry)) {
		Pf__Callstack *stack = ADD_ITEM(data, callstacks, callstack, entry->id);

		FOR_EACH(id, ids, depth)
			APPEND(stack->frame_ids, stack->n_frame_ids) = *id;
	}
	return entry->id;
}

/* Returns how many frames fit, and the most bytes that their definitions can take. */
static size_t count_frames_that_fit(const struct stack_sample *sample, size_t *size)
{
	size_t depth = 0;

	for (*size = 0; depth < sample->depth; depth++) {
		const struct stack_frame *frame = &sample->frames[depth];
		size_t more = strlen(frame->function ?: "") + strlen(frame->module) + FRAME_MARGIN;

		if (*size + more > MAX_STACK_BYTES)
			break;
		*size += more;
	}
	return depth;
}

void stack_writer_write_sample(struct stack_writer *self, const struct stack_sample *sample)
{
	AUTO_MESSAGE Pf__InternedData *data = xcalloc(1, sizeof(*data));
	Pf__PerfSample message = PF__PERF_SAMPLE__INIT;
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	size_t size, depth = count_frames_that_fit(sample, &size);

	pf__interned_data__init(data);
	writer_reserve(self->writer, size + SAMPLE_BOUND + WRITER_PACKET_BOUND, 1);
	packet.has_sequence_flags = true;
	packet.sequence_flags = SEQUENCE_NEEDS_STATE;
	if (!self->block || !writer_uncommitted_bytes(self->writer)) {
		self->block++;
		packet.sequence_flags |= SEQUENCE_STATE_CLEARED;
	}
	message.has_cpu = message.has_pid = message.has_tid = message.has_cpu_mode = true;
	message.cpu = sample->cpu;
	message.pid = sample->pid;
	message.tid = sample->tid;
	message.cpu_mode = sample->in_kernel ? CPU_MODE_KERNEL : CPU_MODE_USER;
	message.has_callstack_iid = depth > 0;
	message.callstack_iid = depth ? define_stack(self, data, sample->frames, depth) : 0;
	packet.has_timestamp = packet.has_timestamp_clock_id = true;
	packet.timestamp = (uint64_t)sample->time_ns;
	packet.timestamp_clock_id = CLOCK_ID_BOOTTIME;
	packet.interned_data = data->n_callstacks ? data : NULL;
	packet.data_case = PF__TRACE_PACKET__DATA_PERF_SAMPLE;
	packet.perf_sample = &message;
	writer_write_packet(self->writer, &packet);
}

struct stack_writer *stack_writer_new(struct writer *writer)
{
	struct stack_writer *self = xcalloc(1, sizeof(*self));

	self->writer = writer;
	return self;
}

void stack_writer_free(struct stack_writer *self)
{
	intern_table_done(&self->functions);
	intern_table_done(&self->modules);
	intern_table_done(&self->frames);
	intern_table_done(&self->stacks);
	free(self);
}
