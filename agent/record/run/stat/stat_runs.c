// SPDX-License-Identifier: Apache-2.0
#include "agent/record/run/stat/stat_runs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/temp_file.h"

/* The idle time is split into parts, whose spread is the uncertainty of the idle power. */
#define IDLE_PARTS 10
#define LATE_SAMPLE_TIMEOUT_NS (2 * NS_PER_S)
#define LATE_SAMPLE_POLL_NS (20 * NS_PER_MS)
#define STDERR_TAIL_BYTES 2000
#define BAR_COLUMNS 20
#define EXIT_SIGNAL_BASE 128

struct runner {
	const struct stat_plan *plan;
	struct measurement *measurement;
	struct child_files files;
	/* A file for the command's stderr, shown if it fails. Negative with --show-output. */
	int errors_fd;
	uint64_t next_id;
	bool show_progress;
	/* To estimate the time left: when the first run began, and how many have finished. */
	int64_t began_ns, finished;
};

static bool must_stop(const struct runner *runner)
{
	return runner->measurement->stop_signal || runner->measurement->file.error;
}

/* Both marks are written after the region ends, so that writing them is not measured. */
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

static bool has_simulated_rail(const struct stream *stream)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (rail_from_spec(stream_rail->spec)->simulated)
			return true;
	return false;
}

/* Called only between runs, since redrawing a terminal uses power too. */
static void show_progress(const struct runner *runner, const char *name, int64_t count)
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
			  BAR_COLUMNS - filled, "", name, count, left ?: "",
			  has_simulated_rail(runner->measurement->stream) ? " (simulated)" : "");

	log_progress(line);
}

static void show_stderr_tail(const struct runner *runner)
{
	char text[STDERR_TAIL_BYTES + 1], *rest;
	off_t end = lseek(runner->errors_fd, 0, SEEK_END), start = MAX(end - STDERR_TAIL_BYTES, 0);
	ssize_t size = pread(runner->errors_fd, text, STDERR_TAIL_BYTES, start);

	text[MAX(size, 0)] = '\0';
	for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		log_info("| %s", line);
}

/* Returns the status to exit with, or 0. Sets `id` only if the command succeeded. */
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

	if (!status && !measurement->stop_signal) {
		*id = write_region(runner, name, set, start_ns, end_ns);
		return 0;
	}
	write_region(runner, name, measurement->stop_signal ? "interrupted" : "failed", start_ns,
		     end_ns);
	if (measurement->stop_signal)
		return 0;
	show_stderr_tail(runner);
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
		if (ids && (number == 1 || plan->prepare))
			measurement_read_counters(runner->measurement);
		status = status ?: run_once(runner, plan->setup.command, name, set, &id);
		if (id && ids) {
			ids[(*id_count)++] = id;
			measurement_read_counters(runner->measurement);
		}
		runner->finished++;
	}
	return status;
}

static void measure_idle(struct runner *runner, struct stat_recording *runs)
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
static bool has_samples_pending(const struct stream *stream, int64_t time_ns)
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

	while (has_samples_pending(measurement->stream, time_ns) && now_ns() < give_up_ns &&
	       !measurement->stop_signal && !measurement->file.error)
		measurement_wait(measurement, now_ns() + LATE_SAMPLE_POLL_NS);
}

/* Returns 0, even if a signal ended the runs early. On failure, logs why and returns the exit
 * status. */
static int run_idle_warmups_and_runs(const struct stat_plan *plan, struct measurement *measurement,
				     struct stat_recording *runs)
{
	/* Every run must get the same input, so stdin is /dev/null. */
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

int stat_runs_record(const struct stat_plan *plan, struct context *context,
		     stat_result_printer *show_result)
{
	AUTO_FREE char *scratch =
		xasprintf("%s/railtrace-stat-%016" PRIx64, scratch_folder(), random_uuid());
	struct measurement_setup setup = plan->setup;
	struct stat_recording runs = {};
	struct measurement measurement;

	/* Between runs only, so that reading them is not measured. */
	setup.counters_on_request = true;
	setup.is_scratch = !setup.path;
	setup.path = setup.path ?: scratch;

	bool started = measurement_start(&measurement, &setup, context);
	int status = started ? run_idle_warmups_and_runs(plan, &measurement, &runs) : EXIT_FAILURE;

	measurement_stop(&measurement, runs.count);

	bool has_runs = !status && !measurement.file.error && runs.count;
	AUTO_FREE char *path = has_runs ? output_file_path_for_reading(&measurement.file) : NULL;

	runs.trace = has_runs ? trace_index_open(path) : NULL;

	int error = measurement_finish(&measurement);

	if (runs.trace)
		runs.trace->path = setup.path;
	if (has_runs) {
		status = show_result(&runs);
		measurement_warn_of_loss(&measurement);
	} else if (!status && measurement.stop_signal) {
		log_error("interrupted before any run was over, so there is no result");
	}
	trace_index_free(runs.trace);
	measurement_done(&measurement);
	if (error)
		status = status ?: EXIT_FAILURE;
	else if (measurement.file.exists)
		log_info("wrote %s; open it at https://ui.perfetto.dev", setup.path);
	if (measurement.write_error_logged && setup.is_scratch)
		log_info("that is a temporary trace; -o or TMPDIR moves it");
	free(runs.ids);
	free(runs.idle_ids);
	return measurement.stop_signal ? EXIT_SIGNAL_BASE + measurement.stop_signal : status;
}
