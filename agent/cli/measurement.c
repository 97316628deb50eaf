// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/measurement.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/output.h"
#include "agent/cli/stream_view.h"
#include "base/clock.h"
#include "base/log.h"

/* With a drain every 250 ms, a killed recording lacks half a second at most. */
#define COMMIT_NS (400 * NS_PER_MS)
#define CHECK_PERIOD_NS (250 * NS_PER_MS)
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
	if (measurement->file.temporary_path && !measurement->setup.is_scratch &&
	    stream_has_samples(measurement->stream)) {
		writer_commit(measurement->stream->writer);
		file_sink_publish(&measurement->file);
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

static int catch_signals(void)
{
	/* Under nohup, or in a script's background, these are ignored and must stay so. */
	static const int unless_ignored[] = { SIGHUP, SIGQUIT };
	int signals[6] = { SIGINT, SIGTERM, SIGCHLD }, *next = &signals[3];
	struct sigaction action;

	FOR_EACH(number, unless_ignored, COUNT_OF(unless_ignored))
		if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			*next++ = *number;

	int fd = loop_catch_signals(signals);

	if (fd < 0)
		log_error("cannot start sampling: %s", strerror(-fd));
	return fd;
}

bool measurement_start(struct measurement *measurement, const struct measurement_setup *setup,
		       struct survey *survey)
{
	*measurement = (struct measurement){ *setup };
	if (tell_write_error(measurement, file_sink_open(&measurement->file, setup->path))) {
		measurement->file = (struct file_sink){};
		return false;
	}
	if (setup->compress)
		file_sink_compress(&measurement->file);

	int signal_fd = catch_signals();

	if (signal_fd < 0)
		return false;
	loop_add(&measurement->loop, &measurement->signals, signal_fd, on_signal);
	loop_add(&measurement->loop, &measurement->timer, -1, on_timer);
	measurement->recorder = recorder_new(&measurement->loop, survey);
	if (!measurement->recorder || !listen_for_marks(measurement))
		return false;
	measurement->stream = stream_new(
		&(struct stream_setup){ &measurement->file.sink, NULL, setup->rate_hz, COMMIT_NS });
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
	recorder_stop(measurement->recorder, measurement->stream);
	if (publish)
		publish_if_measuring(measurement);
}

int measurement_done(struct measurement *measurement)
{
	stream_free(measurement->stream);
	recorder_free(measurement->recorder);
	free(measurement->marks_path);
	if (measurement->signals.ready)
		close(measurement->signals.fd);
	return measurement->file.sink.write
		       ? tell_write_error(measurement, file_sink_close(&measurement->file))
		       : 0;
}
