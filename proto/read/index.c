// SPDX-License-Identifier: Apache-2.0
#include "proto/read/index.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/temp_file.h"
#include "base/text.h"
#include "proto/power_rails.pb-c.h"

struct indexer {
	struct trace_index *index;
	/* Some sample's packet names a clock other than BOOTTIME, or names none. */
	bool other_clock, unnamed_clock;
};

/* Keeps the name that sorts first, whatever the file's order. Returns true if they differ. */
static bool keep_alphabetically_first(char **kept, const char *text)
{
	if (!text || !*text || text_equal(*kept, text))
		return false;

	AUTO_FREE char *clean = trace_text(text);
	int order = *kept ? strcmp(*kept, clean) : 1;
	bool differs = *kept && order;

	if (order > 0) {
		free(*kept);
		*kept = xstrdup(clean);
	}
	return differs;
}

static void add_rails_from_descriptors(struct trace_index *index, struct rail_group *group,
				       const struct packet *packet)
{
	struct wire rest = packet->payload, bytes;

	while (power_rails_next_descriptor(&rest, &bytes)) {
		AUTO_MESSAGE Pf__RailDescriptor *descriptor = WIRE_UNPACK(rail_descriptor, bytes);
		struct trace_rail *rail =
			descriptor ? trace_rails_find_or_add(&index->rails, group,
							     descriptor->index, packet->offset)
				   : NULL;

		if (rail) {
			rail->has_two_names |=
				keep_alphabetically_first(&rail->own_name, descriptor->rail_name);
			keep_alphabetically_first(&rail->subsystem, descriptor->subsys_name);
			rail->rate_hz = MAX(rail->rate_hz, descriptor->sampling_rate);
		}
	}
}

static void count_sample(struct trace_index *index, struct trace_rail *rail, int64_t time_ns,
			 const struct energy_data *energy)
{
	if (!rail->samples++ || time_ns < rail->first_ns)
		rail->first_ns = time_ns;
	if (time_ns < rail->last_ns ||
	    (time_ns == rail->last_ns && energy_sum_less(energy->sum, rail->last)))
		index->rails_in_order = false;
	rail->last_ns = MAX(rail->last_ns, time_ns);
	rail->last = energy->sum;
	rail->has_own_times |= energy->has_timestamp_ms;
}

static void index_samples(void *context, const struct sample_batch *batch)
{
	struct indexer *indexer = context;
	struct trace_index *index = indexer->index;
	const struct packet *packet = batch->packet;
	struct rail_group *group =
		trace_rails_group(&index->rails, packet->machine, packet->session_uuid);
	struct sample_clock clock = sample_clock_of(index, packet);
	size_t count = batch->count;

	FOR_EACH(sample, batch->samples, count) {
		const struct energy_data *energy = &sample->energy;
		struct trace_rail *rail =
			rail_group_find(group, energy->index)
				?: trace_rails_find_or_add(&index->rails, group, energy->index,
							   sample->offset);
		int64_t time_ns = sample_clock_time_ns(&clock, sample);

		if (packet->clock != CLOCK_ID_BOOTTIME && !energy->has_timestamp_ms)
			*(packet->clock ? &indexer->other_clock : &indexer->unnamed_clock) = true;
		if (rail && time_ns)
			count_sample(index, rail, time_ns, energy);
		else
			++*(rail ? &index->samples_without_time : &index->samples_past_limit);
	}
	index->last_offset = MAX(index->last_offset, batch->samples[count - 1].offset);
}

static bool has_energy_above_zero(struct wire payload)
{
	struct energy_data energy;

	while (power_rails_next_energy(&payload, &energy))
		if (energy.sum.uj || energy.sum.fj)
			return true;
	return false;
}

static void index_packet(void *context, const struct packet *packet)
{
	struct indexer *indexer = context;
	struct trace_index *index = indexer->index;
	struct trace_event event;

	if (packet->kind == PACKET_POWER_RAILS) {
		struct rail_group *group =
			trace_rails_group(&index->rails, packet->machine, packet->session_uuid);

		if (packet->has_descriptors)
			add_rails_from_descriptors(index, group, packet);
		/* Skip a first packet, whose energies are 0: traced always flags it as a loss. */
		if (packet->follows_loss && has_energy_above_zero(packet->payload))
			index->losses++;
	} else if (trace_event_open(&event, packet)) {
		trace_event_shift_times(&event,
					relay_clocks_offset_ns(&index->relays, packet->machine));
		if (event.is_mark) {
			trace_marks_add_event(&index->marks, &event);
		} else {
			trace_notes_add_event(&index->notes, &event);
			trace_clocks_add_event(&index->foreign_clocks, &event);
		}
		trace_event_done(&event);
	}
}

static void index_packet_on_first_read(void *context, const struct packet *packet)
{
	struct indexer *indexer = context;
	struct trace_index *index = indexer->index;

	index->last_offset = packet->offset;
	clocks_read_defaults(&index->clocks, packet);
	if (packet->kind != PACKET_POWER_RAILS) {
		relay_clocks_add_packet(&index->relays, packet);
		trace_session_add_packet(&index->session, packet);
	}
	index_packet(indexer, packet);
}

static void record_parse_error(void *context, enum parse_error parse_error, uint64_t offset,
			       uint64_t size)
{
	struct trace_index *index = ((struct indexer *)context)->index;

	if (index->parse_error_count < INDEX_MAX_PARSE_ERRORS)
		index->parse_errors[index->parse_error_count] =
			(struct trace_parse_error){ parse_error, offset, size };
	index->parse_error_count++;
}

static int read_trace_from_start(struct trace_index *index, const struct reader_visitor *visitor,
				 void *context)
{
	int error = lseek(index->fd, 0, SEEK_SET) < 0
			    ? -errno
			    : reader_visit_packets(index->fd, visitor, context);

	if (error)
		reader_log_error(index->path, error);
	return error;
}

int trace_index_visit(struct trace_index *index, struct reader_visitor visitor, void *context)
{
	visitor.end_offset = index->last_offset + 1;
	return read_trace_from_start(index, &visitor, context);
}

int trace_index_packets(struct trace_index *index,
			void (*take)(void *context, const struct packet *packet), void *context)
{
	return trace_index_visit(index, (struct reader_visitor){ take }, context);
}

static void collect_clock_snapshot(void *clocks, const struct packet *packet)
{
	clocks_read_snapshot(clocks, packet);
}

static void clear_rails_and_events(struct trace_index *index)
{
	trace_rails_done(&index->rails);
	trace_notes_done(&index->notes);
	trace_marks_done(&index->marks);
	trace_clocks_done(&index->foreign_clocks);
	index->rails = (struct trace_rails){};
	index->notes = (struct trace_notes){};
	index->marks = (struct trace_marks){};
	index->foreign_clocks = (struct trace_clocks){};
	index->losses = index->samples_without_time = index->samples_past_limit = 0;
	index->rails_in_order = true;
}

/* Reads the file twice more: to collect its clock snapshots, then to index with converted times. */
static int reindex_with_clock_snapshots(struct indexer *indexer)
{
	struct trace_index *index = indexer->index;
	int error = trace_index_packets(index, collect_clock_snapshot, &index->clocks);

	clocks_sort_mappings(&index->clocks);
	clear_rails_and_events(index);
	return error
		       ?: trace_index_visit(
				  index,
				  (struct reader_visitor){ index_packet, .samples = index_samples },
				  indexer);
}

static int build_index(struct trace_index *index)
{
	struct indexer indexer = { index };
	const struct clocks *clocks = &index->clocks;

	index->rails_in_order = true;

	int error = read_trace_from_start(index,
					  &(struct reader_visitor){ index_packet_on_first_read,
								    record_parse_error,
								    .samples = index_samples },
					  &indexer);
	bool unnamed_is_boottime = !clocks->default_count &&
				   (!clocks->primary || clocks->primary == CLOCK_ID_BOOTTIME);

	if (!error && (indexer.other_clock || (indexer.unnamed_clock && !unnamed_is_boottime) ||
		       index->relays.count))
		error = reindex_with_clock_snapshots(&indexer);
	FOR_EACH(relay, index->relays.all, index->relays.count)
		trace_clocks_add_relay(&index->foreign_clocks, relay);
	trace_notes_finish(&index->notes);
	trace_clocks_finish(&index->foreign_clocks);
	trace_rails_finish(&index->rails, &index->notes);
	error = error ?: trace_marks_finish(&index->marks, &index->rails, &index->relays);
	FOR_EACH(suspend, index->notes.suspends, index->notes.suspend_count)
		suspend->clock =
			trace_clocks_uuid_of_stream(&index->foreign_clocks, suspend->session_uuid)
				?: trace_clocks_uuid_of_machine(&index->relays, suspend->machine);
	FOR_EACH(rail, index->rails.all, index->rails.count) {
		(*rail)->machine_clock =
			trace_clocks_uuid_of_stream(&index->foreign_clocks, (*rail)->uuid)
				?: trace_clocks_uuid_of_machine(&index->relays, (*rail)->machine);
		index->first_ns = MIN(index->first_ns ?: NEVER, (*rail)->first_ns);
		index->last_ns = MAX(index->last_ns, (*rail)->last_ns);
	}
	return error;
}

/* Copies the pipe so that it can be read twice, and closes it. Logs why if it returns < 0. */
static int copy_to_temporary_file(int pipe, const struct bytes *start)
{
	char buffer[64 * 1024];
	int fd = scratch_open(), error = fd < 0 ? fd : write_all(fd, start->data, start->size);

	for (ssize_t count; !error && (count = read(pipe, buffer, sizeof(buffer)));)
		error = count < 0 ? -errno : write_all(fd, buffer, (size_t)count);
	if (error) {
		log_error(
			"cannot copy the input to %s: %s; set TMPDIR to a folder with room for it",
			scratch_folder(), strerror(-error));
		close_descriptor(&fd);
	}
	close(pipe);
	return fd;
}

struct trace_index *trace_index_open(const char *path)
{
	int fd = reader_open(path);

	if (fd < 0) {
		reader_log_error(path, fd);
		return NULL;
	}
	return trace_index_open_partly_read(fd, &(struct bytes){},
					    text_equal(path, "-") ? "standard input" : path);
}

struct trace_index *trace_index_open_partly_read(int fd, const struct bytes *start,
						 const char *name)
{
	struct trace_index *index = xcalloc(1, sizeof(*index));

	index->path = name;
	index->fd = lseek(fd, 0, SEEK_CUR) == (off_t)start->size
			    ? fd
			    : copy_to_temporary_file(fd, start);
	if (index->fd >= 0 && build_index(index) == 0)
		return index;
	trace_index_free(index);
	return NULL;
}

void trace_index_free(struct trace_index *index)
{
	if (!index)
		return;
	close_descriptor(&index->fd);
	clear_rails_and_events(index);
	trace_session_done(&index->session);
	relay_clocks_done(&index->relays);
	clocks_done(&index->clocks);
	free(index);
}
