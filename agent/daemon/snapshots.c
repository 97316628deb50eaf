// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/snapshots.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/output_file.h"
#include "base/text.h"

#define PREFIX "snapshot-"

struct snapshot_job {
	struct write_job job;
	int64_t keep;
	char reason[];
};

static int has_snapshot_file_name(const struct dirent *entry)
{
	const char *number = text_after_prefix(entry->d_name, PREFIX);
	size_t digits = number ? strspn(number, "0123456789") : 0;

	return digits && fnmatch("-[0-9]*T[0-9]*Z-*.pftrace", number + digits, 0) == 0;
}

/* Files are ordered by number, since the board's date may be wrong or jump backwards. */
static unsigned long snapshot_number(const struct dirent *entry)
{
	return strtoul(entry->d_name + strlen(PREFIX), NULL, 10);
}

static int compare_by_number(const struct dirent **a, const struct dirent **b)
{
	return COMPARE(snapshot_number(*a), snapshot_number(*b));
}

static int write_snapshot_and_delete_oldest(struct write_job *job)
{
	const struct snapshot_job *snapshot = (struct snapshot_job *)job;
	AUTO_FREE struct dirent **old = NULL;
	time_t now = time(NULL);
	char date[32];

	mkdir(job->folder, 0750);

	int count = scandir(job->folder, &old, has_snapshot_file_name, compare_by_number);

	if (count < 0)
		return -errno;
	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){}));
	job->path =
		xasprintf("%s/" PREFIX "%06lu-%s-%s.pftrace", job->folder,
			  count ? snapshot_number(old[count - 1]) + 1 : 1, date, snapshot->reason);

	int error = output_file_save(job->path, job->data.data, job->data.size,
				     &(struct output_options){ .private_name = "snapshot" });

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", job->folder, old[i]->d_name);

		if (!error && count - i >= snapshot->keep)
			unlink(path);
		free(old[i]);
	}
	return error;
}

static void report_save_failure(struct snapshots *snapshots, const char *folder, int error)
{
	AUTO_FREE char *why = output_file_explain_error(
		error, "set snapshot_dir to a folder that the daemon can write to");

	/* Clear the error first, so that every lost snapshot is logged. */
	file_writer_clear_error(&snapshots->writer);
	file_writer_set_error(&snapshots->writer, "cannot save a snapshot in %s: %s", folder, why);
}

static void on_write_finished(struct file_writer *writer, const struct write_job *job)
{
	struct snapshots *snapshots = CONTAINER_OF(writer, struct snapshots, writer);

	if (job->error) {
		report_save_failure(snapshots, job->folder, job->error);
	} else {
		file_writer_clear_error(writer);
		log_event(LOG_INFO, "snapshot", NULL, "saved %s", job->path);
	}
	if (snapshots->reason)
		snapshots->timer.deadline_ns = snapshots->due_ns;
}

static void start_pending_snapshot(struct watch *watch)
{
	struct snapshots *snapshots = CONTAINER_OF(watch, struct snapshots, timer);

	if (snapshots->writer.task || !snapshots->reason)
		return;

	AUTO_FREE char *reason = snapshots->reason;

	snapshots->reason = NULL;

	struct bytes trace = flight_recorder_snapshot(snapshots->flight);

	if (!trace.size) {
		bytes_done(&trace);
		return;
	}

	struct snapshot_job *next = xcalloc(1, sizeof(*next) + strlen(reason) + 1);

	next->job = (struct write_job){ write_snapshot_and_delete_oldest, trace, -1,
					xstrdup(snapshots->folder) };
	next->keep = snapshots->keep;
	memcpy(next->reason, reason, strlen(reason) + 1);

	int error = file_writer_start(&snapshots->writer, &next->job);

	if (error)
		report_save_failure(snapshots, snapshots->folder, error);
}

void snapshots_request(struct snapshots *snapshots, const char *reason, int64_t delay_ns)
{
	if (snapshots->reason)
		return;
	snapshots->reason = xstrdup(reason);
	snapshots->timer.deadline_ns = snapshots->due_ns = now_ns() + delay_ns;
}

void snapshots_init(struct snapshots *snapshots, struct flight_recorder *flight)
{
	*snapshots = (struct snapshots){ flight, .writer = { flight->loop, on_write_finished } };
	loop_add(flight->loop, &snapshots->timer, -1, start_pending_snapshot);
}

void snapshots_configure(struct snapshots *snapshots, const struct flight_config *config)
{
	AUTO_FREE char *old_folder = snapshots->folder;

	snapshots->folder = xstrdup(config->snapshot_dir ?: getenv("STATE_DIRECTORY") ?: ".");
	if (old_folder && !text_equal(old_folder, snapshots->folder))
		file_writer_clear_error(&snapshots->writer);
	snapshots->keep = config->keep_snapshots;
}

void snapshots_save_pending_now(struct snapshots *snapshots)
{
	snapshots->due_ns = 0;
	start_pending_snapshot(&snapshots->timer);
}

void snapshots_done(struct snapshots *snapshots)
{
	file_writer_done(&snapshots->writer);
	loop_remove(&snapshots->timer);
	free(snapshots->folder);
	free(snapshots->reason);
}
