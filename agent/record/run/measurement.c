// SPDX-License-Identifier: Apache-2.0
#include "agent/record/run/measurement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "agent/stacks/stack_import.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/random.h"

/* A killed recording may lose a second. The rest of that second is for a busy machine. */
#define COMMIT_NS (800 * NS_PER_MS)
/* The period of the progress line and of --system. Commits then share their wake-ups. */
#define CHECK_PERIOD_NS (250 * NS_PER_MS)
#define CHECKED_COMMIT_NS (2 * CHECK_PERIOD_NS)
/* How far a pipe's reader may fall behind before we drop blocks. */
#define QUEUE_BYTES ((size_t)8 * 1024 * 1024)
#define MIN_READER_TIMEOUT_NS (3 * NS_PER_S)
/* At the end, give up on a reader that reads nothing for this long. */
#define MAX_READER_TIMEOUT_NS (30 * NS_PER_S)
/* Enough for a slow board to read a full ring of marks. */
#define LAST_MARKS_TIMEOUT_NS (20 * NS_PER_S)
/* The shorter timeout that applies after a stop signal. */
#define SIGNAL_TIMEOUT_NS NS_PER_S
/* Any busy machine misses a few deadlines. The trace counts them all. */
#define WARN_ABOVE_MISSED_PERCENT 1
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

/* How long to wait for a pipe's reader. Returns 0, for no limit, if the recording has none. */
static int64_t reader_timeout_ns(const struct measurement_setup *setup)
{
	return setup->duration_ns ? MAX(setup->duration_ns, MIN_READER_TIMEOUT_NS) : 0;
}

static int log_write_error(struct measurement *measurement, int error)
{
	if (error && !measurement->write_error_logged)
		output_log_error(measurement->setup.path, error);
	measurement->write_error_logged |= error != 0;
	return error;
}

/* An existing file is replaced only once the new trace has a sample. */
static bool can_publish_file(const struct measurement *measurement)
{
	return measurement->file.path && !measurement->file.published &&
	       !measurement->setup.is_scratch && measurement_has_samples(measurement);
}

static int publish_file_if_it_has_samples(struct measurement *measurement)
{
	if (can_publish_file(measurement)) {
		writer_commit(measurement->stream->writer);
		output_file_publish(&measurement->file);
	}
	return log_write_error(measurement, measurement->file.error);
}

static bool needs_checks(const struct measurement_setup *setup)
{
	return setup->system || setup->show_progress;
}

/* Looking at the file whenever the loop is awake anyway needs no timer. */
static void run_timer_if_file_changed(struct watch *watch)
{
	const struct measurement *measurement = CONTAINER_OF(watch, struct measurement, timer);

	if (measurement->file.error ? !measurement->write_error_logged
				    : can_publish_file(measurement))
		watch->deadline_ns = 0;
}

static void on_timer(struct watch *watch)
{
	struct measurement *measurement = CONTAINER_OF(watch, struct measurement, timer);

	if (measurement->system)
		system_source_drain(measurement->system);

	int error = publish_file_if_it_has_samples(measurement);
	int64_t now = now_ns();

	/* A write error does not stop a command: the summary will still be right. */
	if (now >= measurement->wait_until_ns || (error && !measurement->child)) {
		measurement->loop.quit = true;
		measurement->wait_until_ns = NEVER;
	}
	if (measurement->setup.show_progress) {
		recorder_drain(measurement->recorder);
		measurement->setup.show_progress(measurement);
	}
	watch->deadline_ns = measurement->wait_until_ns;
	if (needs_checks(&measurement->setup))
		watch->deadline_ns =
			MIN(watch->deadline_ns, next_multiple_of_period(now, CHECK_PERIOD_NS));
}

static void on_signal(struct watch *watch)
{
	struct measurement *measurement = CONTAINER_OF(watch, struct measurement, signals);
	int number = loop_take_signal(watch->fd);

	if (number != SIGCHLD) {
		measurement->stop_signal = measurement->stop_signal ?: number;
		measurement->loop.quit = number;
		return;
	}

	int status = measurement->child ? child_poll(measurement->child) : -1;

	if (status >= 0) {
		measurement->command_status = status;
		measurement->child = 0;
		measurement->loop.quit = true;
	}
}

/* The command may change its directory, so it needs an absolute path. */
static char *marks_path(const char *given)
{
	AUTO_FREE char *directory = getcwd(NULL, 0);

	if (!given)
		return xasprintf("%s/railtrace-marks-%016" PRIx64, getenv("TMPDIR") ?: "/tmp",
				 random_uuid());
	return given[0] == '/' || !directory ? xstrdup(given)
					     : xasprintf("%s/%s", directory, given);
}

/* Failing to listen is an error only if the user named the socket. */
static bool listen_for_marks(struct measurement *measurement)
{
	const struct measurement_setup *setup = &measurement->setup;

	if (!setup->marks && !setup->command)
		return true;
	measurement->marks_path = marks_path(setup->marks);
	setenv("RAILTRACE_MARKS", measurement->marks_path, true);

	int error =
		recorder_configure_mark_socket(measurement->recorder, measurement->marks_path,
					       setup->marks ? MARKS_FROM_ANYONE : MARKS_FROM_OWNER);

	if (error)
		log_message(setup->marks ? LOG_ERR : LOG_WARNING,
			    "cannot listen for marks at %s: %s; name another place with --marks",
			    measurement->marks_path, strerror(-error));
	return !error || !setup->marks;
}

static void watch_pipe_if_blocks_are_queued(struct watch *watch)
{
	const struct measurement *measurement = CONTAINER_OF(watch, struct measurement, pipe);
	const struct output_file *file = &measurement->file;

	watch->fd = measurement->sink.queued_bytes && !file->error ? file->fd : -1;
	watch->events = POLLOUT;
}

static void on_pipe(struct watch *watch)
{
	file_sink_send(&CONTAINER_OF(watch, struct measurement, pipe)->sink);
}

/* It starts before the rails and stops after them, so that it covers all of their samples. */
static void start_system_source(struct measurement *measurement, const struct context *context)
{
	const struct measurement_setup *setup = &measurement->setup;
	struct system_setup system = {
		.sink = &measurement->sink.sink,
		.sysfs = context->given->sysfs,
		/* A command may end long before the time limit. */
		.duration_ns = setup->command ? 0 : setup->duration_ns,
		.has_command = setup->command,
		.commit_ns = CHECKED_COMMIT_NS - CHECK_PERIOD_NS / 2,
		.reads_on_request = setup->counters_on_request,
	};

	if (setup->system)
		measurement->system = system_source_start(&measurement->loop, &system);
}

bool measurement_start(struct measurement *measurement, const struct measurement_setup *setup,
		       struct context *context)
{
	struct output_options options = { .reader_timeout_ns = reader_timeout_ns(setup) };
	int signal_fd = process_catch_stop_signals(true);

	*measurement = (struct measurement){ *setup, .file.fd = -1 };
	if (signal_fd < 0) {
		log_error("cannot start sampling: %s", strerror(-signal_fd));
		return false;
	}
	loop_add(&measurement->loop, &measurement->signals, signal_fd, on_signal);
	if (log_write_error(measurement,
			    output_file_open(&measurement->file, setup->path, &options)))
		return false;
	file_sink_init(&measurement->sink, &measurement->file, setup->compress);
	measurement->sink.queue_limit = QUEUE_BYTES;
	loop_add(&measurement->loop, &measurement->pipe, -1, on_pipe);
	measurement->pipe.prepare = watch_pipe_if_blocks_are_queued;
	loop_add(&measurement->loop, &measurement->timer, -1, on_timer);
	measurement->recorder = recorder_new(&measurement->loop, context);
	if (!measurement->recorder || !listen_for_marks(measurement))
		return false;
	/* First, so that perf's start is not measured, and perf is not taken for the command. */
	if (setup->stacks.enabled)
		perf_record_start(&measurement->perf, &setup->stacks, !setup->command);
	start_system_source(measurement, context);
	measurement->stream = stream_new(
		&(struct stream_setup){ &measurement->sink.sink, NULL, setup->rate_hz,
					needs_checks(setup) ? CHECKED_COMMIT_NS : COMMIT_NS,
					.last_marks_timeout_ns = LAST_MARKS_TIMEOUT_NS });
	recorder_start(measurement->recorder, measurement->stream);
	measurement->timer.prepare = run_timer_if_file_changed;
	measurement->timer.deadline_ns = 0;
	return !log_write_error(measurement, writer_commit(measurement->stream->writer));
}

bool measurement_spawn(struct measurement *measurement, char *const *command,
		       struct child_files files)
{
	pid_t child = child_start(command, files);

	if (child < 0) {
		log_error("cannot run %s: %s%s", command[0], strerror(-child),
			  strchr(command[0], ' ')
				  ? "; to have a shell read it, put 'sh -c' before it"
				  : "");
		measurement->command_status = child == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
		return false;
	}
	measurement->child = child;
	return true;
}

void measurement_wait(struct measurement *measurement, int64_t until_ns)
{
	measurement->wait_until_ns = until_ns;
	measurement->timer.deadline_ns =
		measurement->file.error ? 0 : MIN(measurement->timer.deadline_ns, until_ns);
	if (!measurement->stop_signal)
		loop_run(&measurement->loop);
}

void measurement_read_counters(struct measurement *measurement)
{
	if (measurement->system)
		system_source_read_counters(measurement->system);
}

int measurement_end_command(struct measurement *measurement)
{
	pid_t child = measurement->child;
	int status = child ? child_poll(child) : measurement->command_status;

	measurement->child = 0;
	return status < 0 ? child_terminate(child) : status;
}

void measurement_stop(struct measurement *measurement, bool publish)
{
	log_progress(NULL);
	if (!measurement->stream)
		return;
	measurement->sink.queue_limit = SIZE_MAX;
	recorder_stop(measurement->recorder, measurement->stream);
	if (measurement->system)
		system_source_stop(measurement->system);
	if (publish)
		publish_file_if_it_has_samples(measurement);
	perf_record_stop(&measurement->perf);
}

static bool wait_until_writable(int fd, int64_t timeout_ns)
{
	return poll(&(struct pollfd){ fd, POLLOUT }, 1, (int)(timeout_ns / NS_PER_MS)) != 0;
}

/* Writes the queued blocks. Waits for a slow reader, until a timeout or another signal. */
static void write_queued_blocks(struct measurement *measurement)
{
	struct output_file *file = &measurement->file;
	int64_t timeout_ns = measurement->stop_signal
				     ? SIGNAL_TIMEOUT_NS
				     : MIN(reader_timeout_ns(&measurement->setup) ?: NEVER,
					   MAX_READER_TIMEOUT_NS);
	int64_t last_read_ns = now_ns(), end_ns = NEVER;
	bool logged = measurement->stop_signal;

	while (file_sink_send(&measurement->sink)) {
		if (wait_until_writable(file->fd, CHECK_PERIOD_NS))
			last_read_ns = now_ns();
		if (output_is_interrupted())
			end_ns = MIN(end_ns, now_ns() + SIGNAL_TIMEOUT_NS);
		if (!logged && now_ns() > last_read_ns + NS_PER_S) {
			log_info("waiting for the trace's reader to take the rest");
			logged = true;
		}
		if (now_ns() < MIN(last_read_ns + timeout_ns, end_ns))
			continue;
		file->error = -OUTPUT_STALLED;
		log_write_error(measurement, file->error);
		log_error("the last %" PRIu64 " samples are not in the trace",
			  file_sink_queued_samples(&measurement->sink));
	}
}

/* Printing the result into a full pipe blocks, and signals must be able to end that. */
static int make_printing_interruptible(struct measurement *measurement)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) < 0 ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return 0;

	bool interrupted =
		process_release_stop_signals(measurement->signals.fd) || measurement->stop_signal;

	if (!interrupted || output_path_is_stdout(measurement->setup.path) ||
	    wait_until_writable(STDOUT_FILENO, SIGNAL_TIMEOUT_NS))
		return 0;
	output_log_error("the result", -OUTPUT_STALLED);

	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(nowhere, STDOUT_FILENO);
	return -OUTPUT_STALLED;
}

static void add_stacks(struct measurement *measurement)
{
	if (!measurement->setup.stacks.enabled || !measurement->stream || measurement->file.error)
		return;
	/* `timeout` sends its signal twice. Only one that comes from now on cancels the stacks. */
	for (int number; (number = loop_take_signal(measurement->signals.fd));)
		if (number != SIGCHLD)
			measurement->stop_signal = measurement->stop_signal ?: number;
	stack_import(&measurement->perf, &measurement->sink.sink);
}

int measurement_finish(struct measurement *measurement)
{
	if (!measurement->signals.ready)
		return 0;
	recorder_free(measurement->recorder);
	measurement->recorder = NULL;
	add_stacks(measurement);
	write_queued_blocks(measurement);

	int error = log_write_error(measurement, output_file_close(&measurement->file));
	int print_error = make_printing_interruptible(measurement);

	return error ?: print_error;
}

void measurement_done(struct measurement *measurement)
{
	perf_record_done(&measurement->perf);
	system_source_free(measurement->system);
	stream_free(measurement->stream);
	file_sink_done(&measurement->sink);
	free(measurement->marks_path);
	if (measurement->signals.ready)
		close(measurement->signals.fd);
}

bool measurement_has_samples(const struct measurement *measurement)
{
	FOR_EACH_STREAM_RAIL(stream_rail, measurement->stream)
		if (stream_rail->forward.stats.samples)
			return true;
	return false;
}

void measurement_warn_of_loss(const struct measurement *measurement)
{
	const struct stream *stream = measurement->stream;
	struct stream_loss loss = stream_loss(stream);
	uint64_t samples = 0;

	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		samples += stream_rail->forward.stats.samples + stream_rail->reverse.stats.samples;
	if (loss.missed_deadlines * 100 > samples * WARN_ABOVE_MISSED_PERCENT)
		log_warning("%" PRIu64 " of %" PRIu64 " deadlines were missed; the meters or this "
			    "machine may need a lower --rate",
			    loss.missed_deadlines, samples + loss.missed_deadlines);
	if (loss.marks)
		log_warning(
			"%" PRIu64
			" marks were lost or refused, so regions may be missing or lack an edge",
			loss.marks);
	if (loss.dropped_samples)
		log_warning("%" PRIu64
			    " samples are not in the trace, because the output did not keep up",
			    loss.dropped_samples);
	if (measurement->system)
		system_source_warn_of_loss(measurement->system);
}
