// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/stat_runs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/common/stream_view.h"
#include "agent/record/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/scratch.h"

/* The scatter between this many parts of the idle time is the doubt in its power. */
#define IDLE_PARTS 10
#define LATE_SAMPLE_TIMEOUT_NS (2 * NS_PER_S)
#define LATE_SAMPLE_POLL_NS (20 * NS_PER_MS)
#define LAST_WORDS_BYTES 2000
#define BAR_COLUMNS 20

struct runner {
	const struct stat_plan *plan;
	struct measurement *measurement;
	struct child_files files;
	/* Where the command's errors are kept in case it fails. Negative if they are shown. */
	int errors_fd;
	uint64_t next_id;
	bool show_progress;
	/* For the time left: when the first command began, and how many runs of any kind are over.
	 */
	int64_t began_ns, finished;
};

static bool must_stop(const struct runner *runner)
{
	return runner->measurement->interruption || runner->measurement->file.error;
}

/* Both ends are written afterwards, which keeps that work out of the region. */
static uint64_t write_region(struct runner *runner, const char *name, const char *set,
			     int64_t start_ns, int64_t end_ns)
{
	uint64_t id = runner->next_id++;

	stream_write_mark(runner->measurement->stream,
			  &(struct mark){ MARK_BEGIN, id, start_ns, name, set });
	stream_write_mark(runner->measurement->stream,
			  &(struct mark){ MARK_END, id, end_ns, name, set, start_ns });
	return id;
}

/* Only between runs, since a terminal that redraws takes power too. */
static void show_progress(const struct runner *runner, const char *name, int64_t of)
{
	int64_t all = runner->plan->warmups + runner->plan->runs, done = runner->finished;
	int filled = (int)(BAR_COLUMNS * done / all);

	if (!runner->show_progress)
		return;

	double each_s = done ? seconds_from_ns(now_ns() - runner->began_ns) / (double)done : 0;
	AUTO_FREE char *left =
		done ? xasprintf(", about %.0f s left", each_s * (double)(all - done)) : NULL;
	AUTO_FREE char *line =
		xasprintf("[%.*s%*s] %s of %" PRId64 "%s%s", filled, "####################",
			  BAR_COLUMNS - filled, "", name, of, left ?: "",
			  stream_is_simulated(runner->measurement->stream) ? " (simulated)" : "");

	stream_show_line(line);
}

static void show_last_words(const struct runner *runner)
{
	char text[LAST_WORDS_BYTES + 1], *rest;
	off_t end = lseek(runner->errors_fd, 0, SEEK_END), start = MAX(end - LAST_WORDS_BYTES, 0);
	ssize_t size = pread(runner->errors_fd, text, LAST_WORDS_BYTES, start);

	text[MAX(size, 0)] = '\0';
	for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		log_info("| %s", line);
}

/* Gives the status to exit with, or 0. `id` is set only for a command that ran to a good end. */
static int run_once(struct runner *runner, char *const *command, const char *name, const char *set,
		    uint64_t *id)
{
	struct measurement *measurement = runner->measurement;

	if (must_stop(runner))
		return 0;
	if (runner->errors_fd >= 0 && ftruncate(runner->errors_fd, 0) == 0)
		lseek(runner->errors_fd, 0, SEEK_SET);

	int64_t start_ns = now_ns();

	if (!measurement_spawn(measurement, command, runner->files))
		return measurement->command_status;
	measurement_wait(measurement, NEVER);

	int64_t end_ns = now_ns();
	int status = measurement_end_command(measurement);

	if (!status && !measurement->interruption) {
		*id = write_region(runner, name, set, start_ns, end_ns);
		return 0;
	}
	write_region(runner, name, measurement->interruption ? "interrupted" : "failed", start_ns,
		     end_ns);
	if (measurement->interruption)
		return 0;
	show_last_words(runner);
	log_error("%s failed with status %d, so there is no result%s", name, status,
		  runner->plan->show_output ? "" : "; --show-output shows all that it prints");
	return status;
}

/* `ids` may be NULL. */
static int run_series(struct runner *runner, const char *kind, int64_t count, uint64_t *ids,
		      size_t *id_count)
{
	const struct stat_plan *plan = runner->plan;
	char *const prepare[] = { "sh", "-c", plan->prepare, NULL };
	AUTO_FREE char *set = xasprintf("%ss", kind);
	int status = 0;

	for (int64_t number = 1; number <= count && !status && !must_stop(runner); number++) {
		AUTO_FREE char *name = xasprintf("%s %" PRId64, kind, number);
		AUTO_FREE char *prepare_name = xasprintf("--prepare for %s", name);
		uint64_t id = 0;

		show_progress(runner, name, count);
		if (plan->prepare)
			status = run_once(runner, prepare, prepare_name, "prepare",
					  &(uint64_t){ 0 });
		status = status ?: run_once(runner, plan->command, name, set, &id);
		if (id && ids)
			ids[(*id_count)++] = id;
		runner->finished++;
	}
	return status;
}

static void measure_idle(struct runner *runner, struct stat_runs *runs)
{
	for (int part = 1; part <= IDLE_PARTS && !must_stop(runner); part++) {
		AUTO_FREE char *name = xasprintf("idle %d", part);

		show_progress(runner, name, IDLE_PARTS);

		int64_t start_ns = now_ns();

		measurement_wait(runner->measurement,
				 start_ns + runner->plan->idle_ns / IDLE_PARTS);
		runs->idle_ids[runs->idle_count++] =
			write_region(runner, name, "idle", start_ns, now_ns());
	}
}

/* A polled meter is read when the stream starts and stops, but a buffered one delivers late. */
static bool lags(const struct stream *stream, int64_t time_ns)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (!stream_rail->gap && stream_rail->period_ns < LATE_SAMPLE_TIMEOUT_NS / 4 &&
		    (!stream_rail->has_last || stream_rail->last.time_ns < time_ns))
			return true;
	return false;
}

static void await_samples(struct measurement *measurement, int64_t time_ns)
{
	int64_t give_up_ns = now_ns() + LATE_SAMPLE_TIMEOUT_NS;

	while (lags(measurement->stream, time_ns) && now_ns() < give_up_ns &&
	       !measurement->interruption && !measurement->file.error)
		measurement_wait(measurement, now_ns() + LATE_SAMPLE_POLL_NS);
}

int stat_runs_do(const struct stat_plan *plan, struct measurement *measurement,
		 struct stat_runs *runs)
{
	/* Every run must get the same input, so none gets ours. */
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int errors_fd = plan->show_output ? -1 : scratch_open();
	struct runner runner = {
		plan,
		measurement,
		{ null_fd, plan->show_output ? STDERR_FILENO : null_fd,
		  errors_fd < 0 ? STDERR_FILENO : errors_fd },
		errors_fd,
		.next_id = random_uuid() / 4 + 1,
		.show_progress = isatty(STDERR_FILENO) && errors_fd >= 0,
	};

	runs->ids = xcalloc((size_t)plan->runs, sizeof(*runs->ids));
	runs->idle_ids = xcalloc(IDLE_PARTS, sizeof(*runs->idle_ids));
	await_samples(measurement, 0);
	if (plan->idle_ns)
		measure_idle(&runner, runs);
	runner.began_ns = now_ns();

	int status = run_series(&runner, "warm-up", plan->warmups, NULL, NULL)
			     ?: run_series(&runner, "run", plan->runs, runs->ids, &runs->count);

	if (!status)
		await_samples(measurement, now_ns());
	return status;
}
