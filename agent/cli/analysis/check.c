// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/check/check_output.h"
#include "agent/analysis/result/result_file.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "proto/write/file_sink.h"

#define EXIT_INCONCLUSIVE 3
#define UNREADABLE "%s cannot be read; see the message on standard error"

static struct {
	const char *budget_path, *junit_path;
	bool json;
} args;

/* If a second file replaced the first, the first one's budgets would pass unchecked. */
static const char *set_budget_path(const char *text, void *value)
{
	return args.budget_path ? "give one budget file; it can hold many budgets"
				: flag_store_text(text, value);
}

static const struct flag flags[] = {
	{ "budget", 'b', "FILE", set_budget_path, &args.budget_path, "Read the budgets from FILE" },
	{ "junit", 0, "OUT", flag_store_text, &args.junit_path,
	  "Also write the result as JUnit XML; - is standard output, in place of the text" },
	FLAG_JSON(&args.json),
	{},
};

static void check_output_path(const char *path, const char *input)
{
	output_check_not_input(path, input, "the file to check");
	output_check_not_input(path, args.budget_path, "the budget file");
}

static void check_arguments(char **arguments, size_t count)
{
	if (count != 1)
		usage_error("name one trace, or one result of 'railtrace stat --json'");
	if (!args.budget_path)
		usage_error("name the budget file with --budget FILE");
	if (text_equal(arguments[0], "-") && text_equal(args.budget_path, "-"))
		usage_error("only one of the two files can be standard input");
	check_output_path("-", arguments[0]);
	if (!args.junit_path)
		return;
	if (args.json && output_path_is_stdout(args.junit_path))
		usage_error("--json and --junit - cannot share standard output");
	check_output_path(args.junit_path, arguments[0]);
	output_check_not_trace(args.junit_path);
	output_check_not_named_like(args.junit_path, ".json");
}

/* Logs any problem, and returns it for the caller to free. */
static char *read_budgets(struct budgets *budgets)
{
	FILE *in = text_file_open(args.budget_path);

	if (!in)
		return xasprintf(UNREADABLE, args.budget_path);

	char *problem =
		budgets_read(budgets, in, in == stdin ? "standard input" : args.budget_path);

	fclose(in);
	if (problem)
		log_error("%s", problem);
	return problem;
}

static int write_junit(struct file_sink *file, void *check)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	check_print_junit(check, out);
	if (fclose(out) != 0)
		abort();
	return output_file_write(file->file, text, size);
}

/* Even a failure to read is written, so that no earlier JUnit file is taken for this result. */
static int print_check(struct check *check)
{
	enum outcome outcome = check_outcome(check);
	bool failed =
		args.junit_path &&
		output_write_file(&(struct output_job){ args.junit_path, write_junit, check });

	if (args.json)
		output_print_json(check_json(check));
	else if (!args.junit_path || !output_path_is_stdout(args.junit_path))
		check_print(check, stdout);
	(void)fflush(stdout);
	FOR_EACH(warning, check->warnings.all, check->warnings.count)
		log_warning("%s", *warning);
	if (failed || outcome == OUTCOME_FAIL)
		return EXIT_FAILURE;
	return outcome == OUTCOME_PASS ? EXIT_SUCCESS : EXIT_INCONCLUSIVE;
}

static int run(char **arguments, size_t count)
{
	struct budgets budgets = {};

	check_arguments(arguments, count);

	AUTO_FREE char *problem = read_budgets(&budgets);
	AUTO_FREE const char **regions = budgets_region_names(&budgets);
	struct result *result = problem ? NULL : result_read(arguments[0], regions);

	if (!problem && !result)
		problem = xasprintf(UNREADABLE, arguments[0]);

	struct check check =
		result ? check_result(result, &budgets) : check_with_error(arguments[0], problem);
	int status = print_check(&check);

	check_done(&check);
	result_free(result);
	budgets_done(&budgets);
	return status;
}

const struct command check_command = {
	.name = "check",
	.summary = "Check a trace or a result of stat against energy budgets",
	.usage = "FILE --budget FILE",
	.description =
		"Check a trace, or a result of 'railtrace stat --json', against the limits in a "
		"budget "
		"file. Each [budget NAME] section of that file has a rail, which may be total, "
		"optionally a region, and one or more of the limits energy, mean, peak and "
		"per_item, as "
		"in energy = 200mJ. The exit status is 0 if all limits are met, 1 if one is "
		"exceeded or "
		"cannot be measured, and 3 if one lies within the measurement's bounds.",
	.flags = flags,
	.run = run,
};
