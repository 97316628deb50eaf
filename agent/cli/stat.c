// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <sys/stat.h>

#include "agent/analysis/stat/stat.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/record/run/stat_runs.h"
#include "base/log.h"
#include "base/scratch.h"
#include "base/text.h"

enum {
	KEY_JSON = 0x200,
	KEY_IDLE,
	KEY_SHOW_OUTPUT,
	KEY_MARKS,

	DEFAULT_RUNS = 10,
};

static struct call {
	struct stat_plan plan;
	bool json;
} call = { .plan.runs = DEFAULT_RUNS };

static void check_trace_path(struct argp_state *state, const char *path)
{
	AUTO_FREE char *target = NULL;
	struct stat status;
	/* What an inherited file holds already would be read back too. */
	bool is_inherited = output_path_resolve(path, false, &target) == 0 &&
			    output_path_descriptor(target) >= 0;

	if (!*path || output_path_is_stdout(path) ||
	    (stat(path, &status) == 0 &&
	     (!S_ISREG(status.st_mode) || (is_inherited && status.st_size))))
		argp_error(state, "the trace is read back for the result, so -o must name a file");
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct stat_plan *plan = &call.plan;

	switch (key) {
	case 'n':
		option_parse(state, "number of runs", value_count, text, &plan->runs);
		return 0;
	case 'w':
		plan->warmups = 0;
		if (!text_equal(text, "0"))
			option_parse(state, "--warmup", value_count, text, &plan->warmups);
		return 0;
	case 'p':
		plan->prepare = text;
		return 0;
	case 'o':
		check_trace_path(state, text);
		call.plan.setup.path = text;
		return 0;
	case KEY_JSON:
		call.json = true;
		return 0;
	case KEY_IDLE:
		option_parse(state, "--idle", value_duration, text, &plan->idle_ns);
		return 0;
	case KEY_SHOW_OUTPUT:
		plan->show_output = true;
		return 0;
	case KEY_MARKS:
		call.plan.setup.marks = text;
		return 0;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			argp_error(state,
				   "the command goes after --, as in: stat -n 10 -- make -j4");
		plan->setup.command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (!plan->setup.command)
			argp_error(state, "name the command to measure, after --");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int show_result(const struct stat_recording *recording)
{
	struct stat_runs runs = {
		.command = call.plan.setup.command,
		.planned = (size_t)call.plan.runs,
		.warmups = (size_t)call.plan.warmups,
		.ids = recording->ids,
		.idle_ids = recording->idle_ids,
		.count = recording->count,
		.idle_count = recording->idle_count,
	};
	struct trace_index *index = recording->trace;
	bool has_rails = index && index->rails.count;
	struct report *report = has_rails ? report_new(index, &(struct report_options){}) : NULL;
	struct stat_result *result = report ? stat_result_new(report, &runs) : NULL;
	bool measured = result && stat_has_energy(result);

	if (measured && call.json)
		output_json(stat_json(result));
	else if (measured)
		stat_print(result, stdout);
	(void)fflush(stdout);
	if (result)
		FOR_EACH(warning, result->warnings.all, result->warnings.count)
			log_warning("%s", *warning);
	if (index && !measured)
		log_error("nothing was measured: no rail has readings for a whole run; see the "
			  "warnings above");
	stat_result_free(result);
	report_free(report);
	return measured ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_stat(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "runs", 'n', "RUNS", 0, "Measure this many runs (default: 10)" },
		{ "warmup", 'w', "RUNS", 0, "First do this many that do not count" },
		{ "prepare", 'p', "SHELL_LINE", 0, "Run this before each run, unmeasured" },
		{ "idle", KEY_IDLE, "DURATION", 0,
		  "First measure the idle power for this long, and subtract it" },
		{ "json", KEY_JSON, NULL, 0, "Print JSON, with each run's values, for compare" },
		{ "output", 'o', "FILE", 0, "Keep the trace here, with each run a region" },
		{ "show-output", KEY_SHOW_OUTPUT, NULL, 0,
		  "Pass the command's output on to standard error" },
		{ "marks", KEY_MARKS, "PATH", 0,
		  "Listen for marks here (default: a private socket, for the command alone)" },
		{},
	};
	static const struct argp parser = {
		flags,
		parse_flag,
		"-- COMMAND...",
		"Run a command again and again, and show each rail's mean energy a run, with its "
		"deviation and 95% interval.",
		meter_options_children,
	};
	struct context context;
	int status = EXIT_FAILURE;

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &call);
	if (call.plan.setup.path) {
		output_check_measurement(call.plan.setup.path, call.plan.setup.command);
		/* -o keeps the trace, and is easily taken for the place of the result. */
		output_check_not_named_like(call.plan.setup.path, ".json");
	}
	call.plan.setup.rate_hz = meter_options()->rate_hz;
	if (meter_options_find_rails(&context))
		status = stat_runs_record(&call.plan, &context, show_result);
	context_done(&context);
	return status;
}
