// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/recording.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "agent/cli/child.h"
#include "agent/cli/output.h"
#include "agent/cli/stream_view.h"
#include "agent/core/recorder.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/file_sink.h"

/* With a drain every 250 ms, a killed recording lacks half a second at most. */
#define COMMIT_NS (400 * NS_PER_MS)
#define CHECK_PERIOD_NS (250 * NS_PER_MS)
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

struct recording {
	const struct recording_setup *setup;
	struct loop loop;
	struct watch signals, timer;
	struct file_sink file;
	struct recorder *recorder;
	struct stream *stream;
	int64_t end_ns;
	/* 0 unless the command is running. */
	pid_t child;
	int command_status;
	char *marks_path;
	bool interrupted, to_stdout, show_progress, write_error_told;
};

static void tell_write_error(struct recording *recording, int error)
{
	if (!recording->write_error_told)
		output_tell_error(recording->setup->path, error);
	recording->write_error_told = true;
}

/* An older file is replaced only once there is something to put in its place. */
static int publish_if_measuring(struct recording *recording)
{
	if (recording->file.temporary_path && stream_has_samples(recording->stream)) {
		writer_commit(recording->stream->writer);
		return file_sink_publish(&recording->file);
	}
	return recording->file.error;
}

static void on_timer(struct watch *watch)
{
	struct recording *recording = CONTAINER_OF(watch, struct recording, timer);
	int error = publish_if_measuring(recording);
	int64_t now = now_ns();

	if (error)
		tell_write_error(recording, error);
	/* A command is not cut short for a full disk, and its table will still be right. */
	if (now >= recording->end_ns || (error && !recording->child))
		recording->loop.quit = true;
	if (recording->show_progress)
		stream_show_progress(recording->stream, recording->setup->duration_ns,
				     recording->file.size);
	watch->deadline_ns = MIN(deadline_after(now, CHECK_PERIOD_NS), recording->end_ns);
}

static void on_signal(struct watch *watch)
{
	struct recording *recording = CONTAINER_OF(watch, struct recording, signals);
	int number = loop_take_signal(watch->fd);

	if (number != SIGCHLD) {
		recording->loop.quit = recording->interrupted = number;
		return;
	}

	int status = recording->child ? child_poll(recording->child) : -1;

	if (status >= 0) {
		recording->command_status = status;
		recording->child = 0;
		recording->loop.quit = true;
	}
}

static bool start_command(struct recording *recording)
{
	char **command = recording->setup->command;
	pid_t child =
		command ? child_start(command, recording->to_stdout ? STDERR_FILENO : STDOUT_FILENO)
			: 0;

	if (child < 0) {
		log_error("cannot run %s: %s", command[0], strerror(-child));
		recording->command_status = child == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE;
		return false;
	}
	recording->child = child;
	return true;
}

/* The command may change its directory, so it is told an absolute path. */
static char *marks_path(const struct recording_setup *setup)
{
	AUTO_FREE char *directory = getcwd(NULL, 0);

	if (!setup->marks)
		return xasprintf("%s/railtrace-marks-%016" PRIx64, getenv("TMPDIR") ?: "/tmp",
				 random_uuid());
	return setup->marks[0] == '/' || !directory ? xstrdup(setup->marks)
						    : xasprintf("%s/%s", directory, setup->marks);
}

/* Only a socket that the user asked for is worth failing over. */
static bool listen_for_marks(struct recording *recording)
{
	const struct recording_setup *setup = recording->setup;

	if (!setup->marks && !setup->command)
		return true;
	recording->marks_path = marks_path(setup);
	setenv("RAILTRACE_MARKS", recording->marks_path, true);

	int error = recorder_take_marks(recording->recorder, recording->marks_path,
					setup->marks ? MARKS_FROM_ANYONE : MARKS_FROM_OWNER);

	if (error)
		log_message(setup->marks ? LOG_ERR : LOG_WARNING,
			    "cannot listen for marks at %s: %s; name another place with --marks",
			    recording->marks_path, strerror(-error));
	return !error || !setup->marks;
}

/* Gives false if it never got going. */
static bool record(struct recording *recording)
{
	const struct recording_setup *setup = recording->setup;

	recorder_start(recording->recorder, recording->stream);
	recording->end_ns = setup->duration_ns ? now_ns() + setup->duration_ns : NEVER;

	bool started = writer_commit(recording->stream->writer) == 0 && start_command(recording);

	if (started) {
		recording->timer.deadline_ns = 0;
		loop_run(&recording->loop);
		log_progress(NULL);
	}
	recorder_stop(recording->recorder, recording->stream);
	if (started)
		publish_if_measuring(recording);
	if (recording->child) {
		int status = child_poll(recording->child);

		status = status < 0 ? child_end(recording->child) : status;
		/* A command that was given only so long has not failed, but one that was
		 * interrupted has. */
		if (recording->interrupted)
			recording->command_status = status;
	}
	return started;
}

static int conclude(struct recording *recording, bool started)
{
	bool published = !recording->file.temporary_path, is_file = recording->file.path;
	bool measured = stream_has_energy(recording->stream);
	int error = file_sink_close(&recording->file);

	if (error)
		tell_write_error(recording, error);
	if (started) {
		stream_show_summary(recording->stream, recording->to_stdout ? stderr : stdout);
		if (!measured)
			log_error("nothing was measured: no rail gave two readings; record for "
				  "longer, or see the warnings above");
		else if (published && is_file)
			log_info("%s %s; open it at https://ui.perfetto.dev",
				 error ? "the start of the trace is in" : "wrote",
				 recording->setup->path);
	}
	return recording->command_status ?: error || !measured ? EXIT_FAILURE : EXIT_SUCCESS;
}

int recording_run(const struct recording_setup *setup, struct survey *survey)
{
	struct recording recording = {
		.setup = setup,
		.to_stdout = text_equal(setup->path, "-"),
		/* A command's own output would be torn by it. */
		.show_progress = isatty(STDERR_FILENO) && !setup->command,
	};
	int error = file_sink_open(&recording.file, setup->path);

	if (error) {
		tell_write_error(&recording, error);
		return EXIT_FAILURE;
	}

	if (setup->compress)
		file_sink_compress(&recording.file);

	/* Under nohup a hang-up is ignored, and must stay so. */
	struct sigaction hangup;

	sigaction(SIGHUP, NULL, &hangup);

	AUTO_CLOSE int signal_fd = loop_catch_signals(
		(int[]){ SIGINT, SIGTERM, SIGCHLD, hangup.sa_handler == SIG_IGN ? 0 : SIGHUP, 0 });

	recording.recorder = signal_fd < 0 ? NULL : recorder_new(&recording.loop, survey);
	if (!recording.recorder || !listen_for_marks(&recording)) {
		recorder_free(recording.recorder);
		free(recording.marks_path);
		file_sink_close(&recording.file);
		return EXIT_FAILURE;
	}
	loop_add(&recording.loop, &recording.signals, signal_fd, on_signal);
	loop_add(&recording.loop, &recording.timer, -1, on_timer);
	recording.stream = stream_new(
		&(struct stream_setup){ &recording.file.sink, NULL, setup->rate_hz, COMMIT_NS });

	int status = conclude(&recording, record(&recording));

	stream_free(recording.stream);
	recorder_free(recording.recorder);
	free(recording.marks_path);
	return status;
}
