// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat.h"

#include <sys/stat.h>

#include "agent/analysis/result/activity.h"
#include "agent/cli/common/metadata_options.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/record/run/stat/stat_runs.h"
#include "base/log.h"
#include "base/text.h"

static struct stat_plan plan = { .runs = 10 };
static bool json;

static const char *parse_count_or_zero(const char *text, void *value)
{
	*(int64_t *)value = 0;
	return text_equal(text, "0") ? NULL : value_count(text, value);
}

static const struct flag flags[] = {
	{ "runs", 'n', "RUNS", value_count, &plan.runs, "Measure this many runs (default: 10)" },
	{ "warmup", 'w', "RUNS", parse_count_or_zero, &plan.warmups,
	  "First do this many warm-up runs, which are left out of the result" },
	{ "prepare", 'p', "SHELL_LINE", flag_store_text, &plan.prepare,
	  "Run this shell command before each run, without measuring it" },
	{ "idle", 0, "DURATION", value_duration, &plan.idle_ns,
	  "First measure the idle power for this long, and subtract it from the result" },
	{ "json", 0, NULL, flag_set_true, &json,
	  "Print the result as JSON, with each run's values; 'railtrace compare' reads this" },
	{ "output", 'o', "FILE", flag_store_text, &plan.setup.path,
	  "Save the trace to FILE, with each run marked as a region" },
	{ "show-output", 0, NULL, flag_set_true, &plan.show_output,
	  "Show the command's output, on standard error" },
	FLAG_SYSTEM(&plan.setup.system),
	FLAG_PRIVATE_MARKS(&plan.setup.marks),
	FLAG_LABEL,
	FLAG_OMIT,
	{},
};

static void check_trace_output_path(const char *path)
{
	AUTO_FREE char *target = NULL;
	struct stat status;
	/* An inherited file such as /dev/fd/3 must be empty, or its old data would be read back. */
	bool is_inherited = output_path_resolve(path, false, &target) == 0 &&
			    output_path_descriptor(target) >= 0;

	if (!*path || output_path_is_stdout(path) ||
	    (stat(path, &status) == 0 &&
	     (!S_ISREG(status.st_mode) || (is_inherited && status.st_size))))
		usage_error("the trace is read back for the result, so -o must name a file");
	output_check_not_config_or_command_input(path, plan.setup.command);
	/* Do not overwrite a .json file: the user may have mistaken -o for the result's name. */
	output_check_not_named_like(path, ".json");
}

static void print_json(const struct stat_result *result)
{
	json_t *object = stat_json(result);

	if (plan.setup.system)
		json_object_set_new(object, "activity", activity_of_runs_json(result));
	output_print_json(object);
}

static int compute_and_print_result(const struct stat_recording *recording)
{
	struct stat_runs runs = {
		.command = metadata_options_command_unless_omitted(plan.setup.command),
		.planned = (size_t)plan.runs,
		.warmups = (size_t)plan.warmups,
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

	if (measured && json)
		print_json(result);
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

static int run(char **arguments, size_t count)
{
	struct context context;
	int status = EXIT_FAILURE;

	if (!count)
		usage_error("name the command to measure, after --");
	plan.setup.command = arguments;
	plan.setup.rate_hz = meter_options.rate_hz;
	if (plan.setup.path)
		check_trace_output_path(plan.setup.path);
	if (meter_options_find_rails(&context)) {
		context.metadata = metadata_options_of_recording(arguments);
		status = stat_runs_record(&plan, &context, compute_and_print_result);
	}
	context_done(&context);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Measure a command's energy over repeated runs",
	.usage = "-- COMMAND...",
	.description = "Run a command several times, and show each rail's mean energy per run, "
		       "with its standard deviation and 95% confidence interval.",
	.flags = flags,
	.group = &meter_flags,
	.missing_dashes_error = "the command goes after --, as in: stat -n 10 -- make -j4",
	.run = run,
};
