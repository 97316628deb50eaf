// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/compare/compare.h"

#include "agent/analysis/compare/compare_html.h"
#include "agent/analysis/compare/compare_json.h"
#include "agent/analysis/compare/compare_text.h"
#include "agent/analysis/result/result_file.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/write/file_sink.h"

static struct {
	const char *html_path;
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
	{ "html", 0, "OUT", flag_store_text, &args.html_path,
	  "Write an HTML page instead of text; - is standard output" },
	{ "all", 0, NULL, flag_set_true, &args.options.all,
	  "List every change, even those that could be noise" },
	{ "fail-above", 0, "PERCENT", parse_fail_above_percent, &args.options.limit_percent,
	  "Exit with status 1 if the whole confidence interval of the change is above PERCENT for "
	  "any rail or the total, or if a change cannot be determined" },
	FLAG_RAILS(&args.options.rails),
	{},
};

static int write_html_page(struct file_sink *file, void *comparison)
{
	return comparison_write_html(comparison, &file->sink);
}

static void check_arguments(char **arguments, size_t count)
{
	if (count != 2)
		usage_error("name two traces, or two results of 'railtrace stat --json': the "
			    "older, then the newer");
	if (text_equal(arguments[0], "-") && text_equal(arguments[1], "-"))
		usage_error("only one of the two can be standard input");
	if (args.json && args.html_path && output_path_is_stdout(args.html_path))
		usage_error("--json and --html - cannot share standard output");
	FOR_EACH(path, arguments, count) {
		output_check_not_input("-", *path, "a result");
		if (args.html_path)
			output_check_not_input(args.html_path, *path, "a result");
	}
	if (args.html_path) {
		output_check_not_trace(args.html_path);
		output_check_not_named_like(args.html_path, ".json");
	}
}

static int print_comparison(struct comparison *comparison)
{
	int status = EXIT_SUCCESS;

	if (args.html_path)
		status = output_write_file(&(struct output_job){ args.html_path, write_html_page,
								 comparison, .announce = true });
	if (args.json)
		output_print_json(comparison_json(comparison));
	else if (!args.html_path)
		comparison_print(comparison, stdout);
	(void)fflush(stdout);
	FOR_EACH(warning, comparison->warnings.all, comparison->warnings.count)
		log_warning("%s", *warning);
	FOR_EACH(failure, comparison->failures.all, comparison->failures.count)
		log_error("%s", *failure);
	return comparison->failures.count ? EXIT_FAILURE : status;
}

static int run(char **arguments, size_t count)
{
	check_arguments(arguments, count);

	struct result *a = result_read(arguments[0], NULL),
		      *b = a ? result_read(arguments[1], NULL) : NULL;
	struct comparison *comparison = b ? comparison_new(a, b, &args.options) : NULL;
	int status = comparison ? print_comparison(comparison) : EXIT_FAILURE;

	comparison_free(comparison);
	result_free(a);
	result_free(b);
	return status;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "Show what changed between two traces or results of stat",
	.usage = "A B",
	.description =
		"Show how each rail changed from A to B, with the 95% confidence interval "
		"of the change, and rank what changed with it. A and B are traces, or results "
		"of 'railtrace stat --json'. Measure both with --system to compare processes, "
		"interrupts, idle states and devices. For --rails, the total counts as a rail "
		"named total.",
	.flags = flags,
	.run = run,
};
