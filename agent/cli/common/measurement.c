// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/measurement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/common/output.h"
#include "agent/cli/common/stop_signals.h"
#include "agent/cli/common/stream_view.h"
#include "base/clock.h"
#include "base/log.h"

/* With a drain every 250 ms, a killed recording lacks half a second at most. */
#define COMMIT_NS (400 * NS_PER_MS)
#define CHECK_PERIOD_NS (250 * NS_PER_MS)
/* What a pipe's reader may fall behind by, before blocks are dropped. */
#define QUEUE_BYTES ((size_t)8 * 1024 * 1024)
/* At the end, a reader that takes nothing for this long has stopped. */
#define MAX_READER_TIMEOUT_NS (30 * NS_PER_S)
/* The same after a signal. */
#define LAST_CHANCE_NS NS_PER_S
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

static int tell_write_error(struct measurement *measurement, int error)
{
	if (error && !measurement->write_error_told)
		output_tell_error(measurement->setup.path, error);
	measurement->write_error_told |= error != 0;
	return error;
}

/* An older file is replaced only once there is something to put in its place. */
static int publish_if_measuring(struct measurement *measurement)
{
	if (measurement->file.path && !measurement->file.published &&
	    !measurement->setup.is_scratch && stream_has_samples(measurement->stream)) {
		writer_commit(measurement->stream->writer);
		output_file_publish(&measurement->file);
	}
	return tell_write_error(measurement, measurement->file.error);
}

static void on_timer(struct watch *watch)
{
	struct measurement *measurement = CONTAINER_OF(watch, struct measurement, timer);
	int error = publish_if_measuring(measurement);
	int64_t now = now_ns();

	/* A command is not cut short for a full disk, and its table will still be right. */
	if (now >= measurement->wait_until_ns || (error && !measurement->child)) {
		measurement->loop.quit = true;
		measurement->wait_until_ns = NEVER;
	}
	if (measurement->setup.tick)
		measurement->setup.tick(measurement->setup.context);
	watch->deadline_ns = MIN(deadline_after(now, CHECK_PERIOD_NS), measurement->wait_until_ns);
}

static void on_signal(struct watch *watch)
{
	struct measurement *measurement = CONTAINER_OF(watch, struct measurement, signals);
	int number = loop_take_signal(watch->fd);

	if (number != SIGCHLD) {
		measurement->interruption = measurement->interruption ?: number;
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

/* The command may change its directory, so it is told an absolute path. */
static char *marks_path(const char *given)
{
	AUTO_FREE char *directory = getcwd(NULL, 0);

	if (!given)
		return xasprintf("%s/railtrace-marks-%016" PRIx64, getenv("TMPDIR") ?: "/tmp",
				 random_uuid());
	return given[0] == '/' || !directory ? xstrdup(given)
					     : xasprintf("%s/%s", directory, given);
}

/* Only a socket that the user asked for is worth failing over. */
static bool listen_for_marks(struct measurement *measurement)
{
	const struct measurement_setup *setup = &measurement->setup;

	if (!setup->marks && !setup->has_command)
		return true;
	measurement->marks_path = marks_path(setup->marks);
	setenv("RAILTRACE_MARKS", measurement->marks_path, true);

	int error = recorder_take_marks(measurement->recorder, measurement->marks_path,
					setup->marks ? MARKS_FROM_ANYONE : MARKS_FROM_OWNER);

	if (error)
		log_message(setup->marks ? LOG_ERR : LOG_WARNING,
			    "cannot listen for marks at %s: %s; name another place with --marks",
			    measurement->marks_path, strerror(-error));
	return !error || !setup->marks;
}

static void prepare_pipe(struct watch *watch)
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

bool measurement_start(struct measurement *measurement, const struct measurement_setup *setup,
		       struct context *context)
{
	struct output_options options = { .reader_timeout_ns = setup->reader_timeout_ns };
	int signal_fd = stop_signals_catch(true);

	*measurement = (struct measurement){ *setup, .file.fd = -1 };
	if (signal_fd < 0) {
		log_error("cannot start sampling: %s", strerror(-signal_fd));
		return false;
	}
	loop_add(&measurement->loop, &measurement->signals, signal_fd, on_signal);
	if (tell_write_error(measurement,
			     output_file_open(&measurement->file, setup->path, &options)))
		return false;
	file_sink_init(&measurement->sink, &measurement->file, setup->compress);
	measurement->sink.queue_limit = QUEUE_BYTES;
	loop_add(&measurement->loop, &measurement->pipe, -1, on_pipe);
	measurement->pipe.prepare = prepare_pipe;
	loop_add(&measurement->loop, &measurement->timer, -1, on_timer);
	measurement->recorder = recorder_new(&measurement->loop, context);
	if (!measurement->recorder || !listen_for_marks(measurement))
		return false;
	measurement->stream = stream_new(
		&(struct stream_setup){ &measurement->sink.sink, NULL, setup->rate_hz, COMMIT_NS });
	recorder_start(measurement->recorder, measurement->stream);
	measurement->timer.deadline_ns = 0;
	return !tell_write_error(measurement, writer_commit(measurement->stream->writer));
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
	measurement->timer.deadline_ns = MIN(measurement->timer.deadline_ns, until_ns);
	if (!measurement->interruption)
		loop_run(&measurement->loop);
}

int measurement_end_command(struct measurement *measurement)
{
	pid_t child = measurement->child;
	int status = child ? child_poll(child) : measurement->command_status;

	measurement->child = 0;
	return status < 0 ? child_end(child) : status;
}

void measurement_stop(struct measurement *measurement, bool publish)
{
	log_progress(NULL);
	if (!measurement->stream)
		return;
	measurement->sink.queue_limit = SIZE_MAX;
	recorder_stop(measurement->recorder, measurement->stream);
	if (publish)
		publish_if_measuring(measurement);
}

static bool wait_for_room(int fd, int64_t timeout_ns)
{
	return poll(&(struct pollfd){ fd, POLLOUT }, 1, (int)(timeout_ns / NS_PER_MS)) != 0;
}

/* A slow reader is waited for, until one more signal comes. */
static void send_the_rest(struct measurement *measurement)
{
	struct output_file *file = &measurement->file;
	int64_t timeout_ns =
		measurement->interruption
			? LAST_CHANCE_NS
			: MIN(measurement->setup.reader_timeout_ns ?: NEVER, MAX_READER_TIMEOUT_NS);
	int64_t taken_ns = now_ns(), end_ns = NEVER;
	bool told = measurement->interruption;

	while (file_sink_send(&measurement->sink)) {
		if (wait_for_room(file->fd, CHECK_PERIOD_NS))
			taken_ns = now_ns();
		if (output_is_interrupted())
			end_ns = MIN(end_ns, now_ns() + LAST_CHANCE_NS);
		if (!told && now_ns() > taken_ns + NS_PER_S) {
			log_info("waiting for the trace's reader to take the rest");
			told = true;
		}
		if (now_ns() < MIN(taken_ns + timeout_ns, end_ns))
			continue;
		file->error = -OUTPUT_STALLED;
		tell_write_error(measurement, file->error);
		log_error("the last %" PRIu64 " samples are not in the trace",
			  file_sink_queued_samples(&measurement->sink));
	}
}

/* Printing the result into a full pipe blocks, and signals must be able to end that. */
static int prepare_to_print(struct measurement *measurement)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) < 0 ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return 0;

	bool interrupted =
		stop_signals_release(measurement->signals.fd) || measurement->interruption;

	if (!interrupted || output_path_is_stdout(measurement->setup.path) ||
	    wait_for_room(STDOUT_FILENO, LAST_CHANCE_NS))
		return 0;
	output_tell_error("the result", -OUTPUT_STALLED);

	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(nowhere, STDOUT_FILENO);
	return -OUTPUT_STALLED;
}

int measurement_finish(struct measurement *measurement)
{
	if (!measurement->signals.ready)
		return 0;
	recorder_free(measurement->recorder);
	measurement->recorder = NULL;
	send_the_rest(measurement);

	int error = tell_write_error(measurement, output_file_close(&measurement->file));
	int print_error = prepare_to_print(measurement);

	return error ?: print_error;
}

void measurement_done(struct measurement *measurement)
{
	stream_free(measurement->stream);
	file_sink_done(&measurement->sink);
	free(measurement->marks_path);
	if (measurement->signals.ready)
		close(measurement->signals.fd);
}
