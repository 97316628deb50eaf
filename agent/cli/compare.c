// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/compare.h"

#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"

static struct {
	bool json;
	struct compare_options options;
} args;

static const char *parse_fail_above_percent(const char *text, void *value)
{
	args.options.has_gate = true;
	return value_percent(text, value);
}

static const struct flag flags[] = {
	FLAG_JSON(&args.json),
	{ "fail-above", 0, "PERCENT", parse_fail_above_percent, &args.options.limit_percent,
	  "Exit with status 1 if the whole confidence interval of the change is above PERCENT for "
	  "any rail or the total, or if a change cannot be determined" },
	FLAG_RAILS(&args.options.rails),
	{},
};

static struct stat_file *read_stat_result_file(const char *path)
{
	FILE *in = text_file_open(path);
	struct stat_file *file =
		in ? stat_file_read(in, in == stdin ? "standard input" : path) : NULL;

	if (in)
		fclose(in);
	return file;
}

static int run(char **arguments, size_t count)
{
	if (count != 2)
		usage_error(
			"name two results of 'railtrace stat --json': the older, then the newer");
	if (text_equal(arguments[0], "-") && text_equal(arguments[1], "-"))
		usage_error("only one of the two can be standard input");
	FOR_EACH(path, arguments, count)
		output_check_not_input("-", *path, "a result");

	struct stat_file *a = read_stat_result_file(arguments[0]),
			 *b = a ? read_stat_result_file(arguments[1]) : NULL;
	struct comparison *comparison = b ? comparison_new(a, b, &args.options) : NULL;
	int status = comparison && !comparison->failures.count ? EXIT_SUCCESS : EXIT_FAILURE;

	if (comparison) {
		if (args.json)
			output_print_json(comparison_json(comparison));
		else
			comparison_print(comparison, stdout);
		(void)fflush(stdout);
		FOR_EACH(warning, comparison->warnings.all, comparison->warnings.count)
			log_warning("%s", *warning);
		FOR_EACH(failure, comparison->failures.all, comparison->failures.count)
			log_error("%s", *failure);
	}
	comparison_free(comparison);
	stat_file_free(a);
	stat_file_free(b);
	return status;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "Show the change between two results of stat",
	.usage = "A B",
	.description = "Show how each rail's energy changed from A to B, with the 95% confidence "
		       "interval of the change. A and B are results of 'railtrace stat --json'. "
		       "For --rails, the total counts as a rail named total.",
	.flags = flags,
	.run = run,
};
