// SPDX-License-Identifier: Apache-2.0
/*
 * The input is the files of /proc and /sys that --system and a resume read:
 *
 *	@/PATH
 *	FIRST READ|SECOND READ
 *
 * They stay in memory. Their counters and threads are written to a trace and read back.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "agent/config/board.h"
#include "agent/system/counter_events.h"
#include "agent/system/kernel_files.h"
#include "agent/system/sys_stats.h"
#include "agent/system/threads.h"
#include "agent/system/wake_reason.h"
#include "base/text.h"
#include "tests/fuzz/check_trace.h"

#define MAX_FILES 64
/* It does not exist, so no link below it is followed on this machine. */
#define SYSFS "/no-sys"

static struct file {
	const char *path, *reads[2];
} files[MAX_FILES];
static size_t file_count, read_number;
static bool is_serving;

static void load_files(char *text)
{
	for (file_count = 0; text && file_count < MAX_FILES;) {
		char *next = strstr(text, "\n@");
		struct file *file = &files[file_count++];

		if (next)
			*next++ = '\0';
		file->path = strsep(&text, "\n");
		file->path += *file->path == '@';
		file->reads[0] = strsep(&text, "|") ?: "";
		file->reads[1] = text ?: file->reads[0];
		text = next;
	}
}

STAND_IN(int, open64, const char *path, int flags, mode_t mode)
{
	if (!is_serving)
		return __real_open64(path, flags, mode);
	path = text_after_prefix(path, SYSFS "/..") ?: path;
	FOR_EACH(file, files, file_count)
		if (text_equal(file->path, path))
			return fuzz_file_new(file->reads[read_number],
					     strlen(file->reads[read_number]))
				.fd;
	errno = ENOENT;
	return -1;
}

/* Visits the folders of the files' paths, once for each run of files that they have. */
static void visit_folders(const char *root, const char *pattern, folder_visitor *visit,
			  void *context)
{
	FOR_EACH(file, files, file_count) {
		const char *below = text_after_prefix(file->path, root);

		for (const char *end = below; end && *below == '/' && (end = strchr(end, '/'));
		     end++) {
			int length = (int)(end - file->path);

			if (file > files && !strncmp(file[-1].path, file->path, (size_t)length + 1))
				continue;

			AUTO_FREE char *folder = xasprintf("%.*s", length, file->path);

			if (!pattern || (end > below && !fnmatch(pattern, folder + strlen(root) + 1,
								 FNM_PATHNAME)))
				visit(context, folder);
		}
	}
}

STAND_IN(void, kernel_folders_match, const char *root, const char *pattern, folder_visitor *visit,
	 void *context)
{
	visit_folders(root, pattern, visit, context);
}

STAND_IN(void, kernel_folders_walk, const char *root, folder_visitor *visit, void *context)
{
	visit_folders(root, NULL, visit, context);
}

STAND_IN(int, name_to_handle_at, int fd, const char *path, struct file_handle *handle, int *mount,
	 int flags)
{
	memcpy(handle->f_handle, &(uint64_t){ strlen(path) }, sizeof(uint64_t));
	return 0;
}

static void write_counters(struct writer *writer)
{
	struct counter_reader *reader = counter_reader_new(SYSFS);
	struct counter_totals totals = {};

	for (read_number = 0; read_number < COUNT_OF(files->reads); read_number++) {
		counter_reader_read(reader);
		FOR_EACH(value, reader->values, reader->count) {
			check_utf8(value->name);
			check_utf8(value->detail ?: "");
			CHECK(isfinite(value->raw));
		}
		counter_events_write(&totals, reader, writer);
		sys_stats_write(reader, writer);
	}
	read_number = 0;
	counter_totals_done(&totals);
	counter_reader_free(reader);
}

static void write_threads(struct writer *writer)
{
	struct threads threads = { writer, cgroups_are_reported_by_perf() };

	threads_start(&threads, true);
	for (int32_t tid = 1; tid < 4; tid++)
		check_utf8(threads_describe(&threads, tid / 2 + 1, tid, 1));
	threads_done(&threads);
}

static void read_wake_reason(void)
{
	struct wakeup_sources sources = {};

	wakeup_sources_read(&sources, SYSFS);
	read_number = 1;

	AUTO_FREE char *reason = wake_reason_read(&sources, SYSFS, 0);

	CHECK(!reason || *reason);
	wakeup_sources_done(&sources);
}

static void read_board(void)
{
	AUTO_FREE char *problem = NULL;
	struct config *config = config_from_text("empty", "", &problem);

	board_apply(config, SYSFS);
	CHECK(!config->board == !config->rule_count);
	config_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	struct fuzz_sink trace = fuzz_sink_new();

	trace.sink.block_size = (size_t)64 * 1024;

	struct writer *writer = writer_new(&trace.sink, SYSTEM_TRACK_NAME);

	load_files(text);
	is_serving = true;
	write_counters(writer);
	write_threads(writer);
	read_wake_reason();
	read_board();
	time_namespace_offset_ns();
	is_serving = false;
	CHECK(writer_commit(writer) == 0 && !writer_counts(writer)->dropped_blocks);
	writer_free(writer);

	struct trace_index *index = fuzz_read_back(&trace);

	check_counters(index);
	check_schedule(index);
	trace_index_free(index);
	return 0;
}
