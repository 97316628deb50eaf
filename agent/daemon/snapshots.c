// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/snapshots.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/daemon/write_error.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/output_file.h"
#include "base/text.h"

#define PREFIX "snapshot-"

struct save {
	char *folder, *reason, *path;
	int64_t keep;
	struct bytes trace;
	int error;
};

static int is_snapshot(const struct dirent *entry)
{
	const char *number = text_after(entry->d_name, PREFIX);
	size_t digits = number ? strspn(number, "0123456789") : 0;

	return digits && fnmatch("-[0-9]*T[0-9]*Z-*.pftrace", number + digits, 0) == 0;
}

/* Files are numbered, since a board's date may be wrong or go back. */
static unsigned long number_of(const struct dirent *entry)
{
	return strtoul(entry->d_name + strlen(PREFIX), NULL, 10);
}

static int by_number(const struct dirent **a, const struct dirent **b)
{
	return COMPARE(number_of(*a), number_of(*b));
}

static void save_run(void *job)
{
	struct save *save = job;
	AUTO_FREE struct dirent **old = NULL;
	time_t now = time(NULL);
	char date[32];

	mkdir(save->folder, 0750);

	int count = scandir(save->folder, &old, is_snapshot, by_number);

	if (count < 0) {
		save->error = -errno;
		return;
	}
	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){}));
	save->path = xasprintf("%s/" PREFIX "%06lu-%s-%s.pftrace", save->folder,
			       count ? number_of(old[count - 1]) + 1 : 1, date, save->reason);
	save->error = output_file_save(save->path, save->trace.data, save->trace.size,
				       &(struct output_options){ .private_name = "snapshot" });
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", save->folder, old[i]->d_name);

		if (!save->error && count - i >= save->keep)
			unlink(path);
		free(old[i]);
	}
}

static void tell_failure(struct snapshots *snapshots, const char *folder, int error)
{
	AUTO_FREE char *why = output_file_explain(
		error, "set snapshot_dir to a folder that the daemon can write to");

	/* Each snapshot that is lost is logged, even for the same cause. */
	write_error_clear(&snapshots->error);
	write_error_set(&snapshots->error, "cannot save a snapshot in %s: %s", folder, why);
}

static void save_done(void *owner, void *job)
{
	struct snapshots *snapshots = owner;
	struct save *save = job;

	if (save->error) {
		tell_failure(snapshots, save->folder, save->error);
	} else {
		write_error_clear(&snapshots->error);
		log_event(LOG_INFO, "snapshot", NULL, "saved %s", save->path);
	}
	snapshots->saving = NULL;
	if (snapshots->reason)
		snapshots->timer.deadline_ns = snapshots->due_ns;
}

static void save_release(void *job)
{
	struct save *save = job;

	bytes_done(&save->trace);
	free(save->folder);
	free(save->reason);
	free(save->path);
	free(save);
}

static void on_due(struct watch *watch)
{
	static const struct task_ops ops = { save_run, save_done, save_release };
	struct snapshots *snapshots = CONTAINER_OF(watch, struct snapshots, timer);

	if (snapshots->saving || !snapshots->reason)
		return;

	struct save *save = xcalloc(1, sizeof(*save));

	*save = (struct save){ xstrdup(snapshots->folder), snapshots->reason,
			       .keep = snapshots->keep };
	snapshots->reason = NULL;
	save->trace = flight_recorder_snapshot(snapshots->flight);
	if (!save->trace.size) {
		save_release(save);
		return;
	}
	snapshots->saving = task_start(snapshots->flight->loop, &ops, snapshots, save);
	if (!snapshots->saving)
		tell_failure(snapshots, snapshots->folder, -errno);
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
	*snapshots = (struct snapshots){ .flight = flight };
	loop_add(flight->loop, &snapshots->timer, -1, on_due);
}

void snapshots_configure(struct snapshots *snapshots, const struct flight_config *config)
{
	AUTO_FREE char *before = snapshots->folder;

	snapshots->folder = xstrdup(config->snapshot_dir ?: getenv("STATE_DIRECTORY") ?: ".");
	if (before && !text_equal(before, snapshots->folder))
		write_error_clear(&snapshots->error);
	snapshots->keep = config->keep_snapshots;
}

void snapshots_finish(struct snapshots *snapshots)
{
	snapshots->due_ns = 0;
	on_due(&snapshots->timer);
}

void snapshots_done(struct snapshots *snapshots)
{
	task_abandon(snapshots->saving);
	loop_remove(&snapshots->timer);
	free(snapshots->folder);
	free(snapshots->reason);
	free(snapshots->error);
}
