// SPDX-License-Identifier: Apache-2.0
#include "agent/record/run/recording.h"

#include "agent/energy/figures.h"
#include "base/clock.h"
#include "base/log.h"

/* Returns false if sampling or the command could not be started. */
static bool record_until_done(struct measurement *measurement,
			      const struct measurement_setup *setup, struct context *context,
			      int command_output)
{
	struct child_files files = { STDIN_FILENO, command_output, STDERR_FILENO };
	bool started = measurement_start(measurement, setup, context);
	int64_t end_ns = setup->duration_ns ? now_ns() + setup->duration_ns : NEVER;

	started = started &&
		  (!setup->command || measurement_spawn(measurement, setup->command, files));
	if (started)
		measurement_wait(measurement, end_ns);
	measurement_stop(measurement, started);

	int status = measurement_end_command(measurement);

	/* A command that we end at the time limit has not failed, but an interrupted one has. */
	if (measurement->stop_signal)
		measurement->command_status = status;
	return started;
}

static bool has_energy(const struct stream *stream)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (!isnan(figures_from_stats(&stream_rail->forward.stats).joules))
			return true;
	return false;
}

int recording_run(const struct measurement_setup *setup, struct context *context,
		  void (*show_summary)(const struct stream *stream, FILE *out))
{
	struct measurement measurement;
	FILE *text_out = output_path_is_stdout(setup->path) ? stderr : stdout;
	bool started = record_until_done(&measurement, setup, context, fileno(text_out));
	bool measured = started && has_energy(measurement.stream);
	int error = measurement_finish(&measurement);

	if (started) {
		show_summary(measurement.stream, text_out);
		measurement_warn_of_loss(&measurement);
	}
	measurement_done(&measurement);
	if (started && !measured)
		log_error("nothing was measured: no rail gave two readings in a row; record for "
			  "longer, or "
			  "see the warnings above");
	else if (measured && measurement.file.exists)
		log_info("%s %s; open it at https://ui.perfetto.dev",
			 measurement.file.error ? "the start of the trace is in" : "wrote",
			 setup->path);
	return measurement.command_status ?: error || !measured ? EXIT_FAILURE : EXIT_SUCCESS;
}
