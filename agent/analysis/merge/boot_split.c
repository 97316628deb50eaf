// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/boot_split.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/temp_file.h"

struct boot_part {
	char *name;
	struct trace_index *trace;
};

/*
 * A trace starts with a clock snapshot, but states its boot id only later. So a boot starts at a
 * snapshot between two different ids: the first at which the clocks jump, or else the first.
 */
struct boot_finder {
	uint64_t boot_id;
	int64_t boot_ns, date_ns;
	uint64_t first_snapshot, first_jump;
	/* The offset of each boot in the file. */
	uint64_t *starts;
	size_t count;
	/* The boots are mixed, as by an earlier merge. */
	bool is_mixed;
};

static void note_snapshot(struct boot_finder *finder, const struct packet *packet)
{
	AUTO_MESSAGE Pf__ClockSnapshot *snapshot = WIRE_UNPACK(clock_snapshot, packet->payload);
	int64_t boot_ns = clock_snapshot_ns(snapshot, CLOCK_ID_BOOTTIME);
	int64_t date_ns = clock_snapshot_ns(snapshot, CLOCK_ID_REALTIME) - boot_ns;

	finder->first_snapshot = finder->first_snapshot ?: packet->offset;
	if (boot_ns < finder->boot_ns || fabs((double)date_ns - (double)finder->date_ns) > NS_PER_S)
		finder->first_jump = finder->first_jump ?: packet->offset;
	finder->boot_ns = boot_ns;
	finder->date_ns = date_ns;
}

static void find_boots(void *context, const struct packet *packet)
{
	struct boot_finder *finder = context;
	struct trace_event event;

	if (packet->kind == PACKET_CLOCK_SNAPSHOT && !packet->machine)
		note_snapshot(finder, packet);
	if (packet->machine || !trace_event_open(&event, packet))
		return;

	uint64_t id = (uint64_t)trace_event_integer(&event, ARG_BOOT_ID);
	uint64_t start = finder->count ? finder->first_jump ?: finder->first_snapshot : 0;

	trace_event_done(&event);
	if (!id)
		return;
	if (id != finder->boot_id) {
		finder->is_mixed |= finder->count && start <= finder->starts[finder->count - 1];
		APPEND(finder->starts, finder->count) = start;
	}
	finder->boot_id = id;
	finder->first_snapshot = finder->first_jump = 0;
}

/* Returns a temporary file with the bytes from `offset` up to `end`, or a negative errno. */
static int copy_range(int from, uint64_t offset, uint64_t end)
{
	char buffer[64 * 1024];
	int fd = scratch_open(), error = MIN(fd, 0);

	for (ssize_t size = 1; !error && size && offset < end; offset += (uint64_t)size) {
		size = pread(from, buffer, (size_t)MIN(end - offset, sizeof(buffer)),
			     (off_t)offset);
		error = size < 0 ? -errno : write_all(fd, buffer, (size_t)size);
	}
	if (!error && lseek(fd, 0, SEEK_SET) == 0)
		return fd;
	close_descriptor(&fd);
	return error ?: -EIO;
}

static int add_boot(struct boot_inputs *inputs, const struct merge_input *input, size_t number,
		    uint64_t start, uint64_t end)
{
	int fd = copy_range(input->trace->fd, start, end);

	if (fd < 0) {
		log_error("cannot copy a boot of %s to %s: %s; set TMPDIR to a folder with room",
			  input->trace->path, scratch_folder(), strerror(-fd));
		return fd;
	}

	char *name = xasprintf("%s (boot %zu)", input->trace->path, number + 1);
	struct merge_input boot = *input;

	boot.trace = trace_index_open_partly_read(fd, &(struct bytes){}, name);
	APPEND(inputs->parts, inputs->part_count) = (struct boot_part){ name, boot.trace };
	APPEND(inputs->all, inputs->count) = boot;
	return boot.trace ? 0 : -EINVAL;
}

int boot_inputs_add(struct boot_inputs *inputs, const struct merge_input *input)
{
	struct merge_input own = { input->trace, .rails_only = input->rails_only };
	struct boot_finder finder = {};
	int error = input->request.same_clock
			    ? 0
			    : trace_index_packets(input->trace, find_boots, &finder);
	AUTO_FREE uint64_t *starts = finder.starts;

	/* The options that reach the first file are meant for the others. */
	if (inputs->count)
		own.request = input->request;
	if (finder.count < 2 || finder.is_mixed) {
		APPEND(inputs->all, inputs->count) = own;
		return error;
	}
	if (own.request.by_offset || own.request.point_count) {
		log_error("%s has %zu boots, and --sync and --offset can describe only one; align "
			  "it with --mark or --wall-clock",
			  input->trace->path, finder.count);
		return -EINVAL;
	}
	for (size_t i = 0; i < finder.count && !error; i++)
		error = add_boot(inputs, &own, i, starts[i],
				 i + 1 < finder.count ? starts[i + 1] : UINT64_MAX);
	return error;
}

void boot_inputs_done(struct boot_inputs *inputs)
{
	FOR_EACH(part, inputs->parts, inputs->part_count) {
		trace_index_free(part->trace);
		free(part->name);
	}
	free(inputs->parts);
	free(inputs->all);
}
