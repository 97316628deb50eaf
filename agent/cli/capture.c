// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/capture.h"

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

static int tell_write_error(struct capture *capture, int error)
{
	if (error && !capture->write_error_told)
		output_tell_error(capture->setup.path, error);
	capture->write_error_told |= error != 0;
	return error;
}

/* An older file is replaced only once there is something to put in its place. */
static int publish_if_measuring(struct capture *capture)
{
	if (capture->file.temporary_path && !capture->setup.is_scratch &&
	    stream_has_samples(capture->stream)) {
		writer_commit(capture->stream->writer);
		file_sink_publish(&capture->file);
	}
	return tell_write_error(capture, capture->file.error);
}

static void on_timer(struct watch *watch)
{
	struct capture *capture = CONTAINER_OF(watch, struct capture, timer);
	int error = publish_if_measuring(capture);
	int64_t now = now_ns();

	/* A command is not cut short for a full disk, and its table will still be right. */
	if (now >= capture->wait_until_ns || (error && !capture->child)) {
		capture->loop.quit = true;
		capture->wait_until_ns = NEVER;
	}
	if (capture->setup.tick)
		capture->setup.tick(capture->setup.context);
	watch->deadline_ns = MIN(deadline_after(now, CHECK_PERIOD_NS), capture->wait_until_ns);
}

static void on_signal(struct watch *watch)
{
	struct capture *capture = CONTAINER_OF(watch, struct capture, signals);
	int number = loop_take_signal(watch->fd);

	if (number != SIGCHLD) {
		capture->interruption = capture->interruption ?: number;
		capture->loop.quit = number;
		return;
	}

	int status = capture->child ? child_poll(capture->child) : -1;

	if (status >= 0) {
		capture->command_status = status;
		capture->child = 0;
		capture->loop.quit = true;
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
static bool listen_for_marks(struct capture *capture)
{
	const struct capture_setup *setup = &capture->setup;

	if (!setup->marks && !setup->has_command)
		return true;
	capture->marks_path = marks_path(setup->marks);
	setenv("RAILTRACE_MARKS", capture->marks_path, true);

	int error = recorder_take_marks(capture->recorder, capture->marks_path,
					setup->marks ? MARKS_FROM_ANYONE : MARKS_FROM_OWNER);

	if (error)
		log_message(setup->marks ? LOG_ERR : LOG_WARNING,
			    "cannot listen for marks at %s: %s; name another place with --marks",
			    capture->marks_path, strerror(-error));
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

bool capture_start(struct capture *capture, const struct capture_setup *setup,
		   struct survey *survey)
{
	*capture = (struct capture){ *setup };
	if (tell_write_error(capture, file_sink_open(&capture->file, setup->path))) {
		capture->file = (struct file_sink){};
		return false;
	}
	if (setup->compress)
		file_sink_compress(&capture->file);

	int signal_fd = catch_signals();

	if (signal_fd < 0)
		return false;
	loop_add(&capture->loop, &capture->signals, signal_fd, on_signal);
	loop_add(&capture->loop, &capture->timer, -1, on_timer);
	capture->recorder = recorder_new(&capture->loop, survey);
	if (!capture->recorder || !listen_for_marks(capture))
		return false;
	capture->stream = stream_new(
		&(struct stream_setup){ &capture->file.sink, NULL, setup->rate_hz, COMMIT_NS });
	recorder_start(capture->recorder, capture->stream);
	capture->timer.deadline_ns = 0;
	return !tell_write_error(capture, writer_commit(capture->stream->writer));
}

bool capture_spawn(struct capture *capture, char *const *command, struct child_files files)
{
	pid_t child = child_start(command, files);

	if (child < 0) {
		log_error("cannot run %s: %s", command[0], strerror(-child));
		capture->command_status = child == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
		return false;
	}
	capture->child = child;
	return true;
}

void capture_wait(struct capture *capture, int64_t until_ns)
{
	capture->wait_until_ns = until_ns;
	capture->timer.deadline_ns = MIN(capture->timer.deadline_ns, until_ns);
	if (!capture->interruption)
		loop_run(&capture->loop);
}

int capture_end_command(struct capture *capture)
{
	pid_t child = capture->child;
	int status = child ? child_poll(child) : capture->command_status;

	capture->child = 0;
	return status < 0 ? child_end(child) : status;
}

void capture_stop(struct capture *capture, bool publish)
{
	log_progress(NULL);
	if (!capture->stream)
		return;
	recorder_stop(capture->recorder, capture->stream);
	if (publish)
		publish_if_measuring(capture);
}

int capture_done(struct capture *capture)
{
	stream_free(capture->stream);
	recorder_free(capture->recorder);
	free(capture->marks_path);
	if (capture->signals.ready)
		close(capture->signals.fd);
	return capture->file.sink.write ? tell_write_error(capture, file_sink_close(&capture->file))
					: 0;
}
