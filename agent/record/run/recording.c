// SPDX-License-Identifier: Apache-2.0
#include "agent/record/run/recording.h"

#include <sys/param.h>

#include "agent/energy/figures.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* A rail's first and last samples may miss the recording's ends by 2% of it, or by this time. */
#define SPAN_DIVISOR 50
#define MIN_SPAN_ERROR_NS (100 * NS_PER_MS)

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

/*
 * A program's rows do not come when a recording starts and ends, so its rail covers another time.
 */
static void warn_of_other_span(const struct stream *stream)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		const struct rail_stats *stats = &stream_rail->forward.stats;
		int64_t wanted_ns = stream_rail->closing_ns - stream->began_ns;
		int64_t error_ns = llabs(stats->first_ns - stream->began_ns) +
				   llabs(stats->last_ns - stream_rail->closing_ns);

		if (rail_from_spec(stream_rail->spec)->can_be_polled || stats->samples < 2 ||
		    stats->gaps || error_ns < MAX(wanted_ns / SPAN_DIVISOR, MIN_SPAN_ERROR_NS))
			continue;
		log_warning(
			"the energy of %s is that of %s between its readings, but the recording "
			"took %s; use its mean power, or 'railtrace stat', or make it print more "
			"often",
			stream_rail->forward.name, DURATION_TEXT(stats->last_ns - stats->first_ns),
			DURATION_TEXT(wanted_ns));
		return;
	}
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
		if (setup->command || setup->duration_ns)
			warn_of_other_span(measurement.stream);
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
