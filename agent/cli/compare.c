// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/compare.h"

#include <math.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"

enum {
	KEY_JSON = 0x200,
	KEY_FAIL_ABOVE,
	KEY_RAILS,
};

struct call {
	const char *paths[2];
	bool json;
	struct compare_options options;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	switch (key) {
	case KEY_JSON:
		call->json = true;
		return 0;
	case KEY_FAIL_ABOVE:
		option_parse(state, "--fail-above", value_percent, text,
			     &call->options.limit_percent);
		call->options.has_gate = true;
		return 0;
	case KEY_RAILS:
		call->options.rails = text;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num < COUNT_OF(call->paths))
			call->paths[state->arg_num] = text;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != COUNT_OF(call->paths))
			argp_error(state, "name two results of 'railtrace stat --json': the older, "
					  "then the newer");
		if (text_equal(call->paths[0], "-") && text_equal(call->paths[1], "-"))
			argp_error(state, "only one of the two can be standard input");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct stat_file *read_result(const char *path)
{
	FILE *in = text_file_open(path);
	struct stat_file *file =
		in ? stat_file_read(in, in == stdin ? "standard input" : path) : NULL;

	if (in)
		fclose(in);
	return file;
}

int command_compare(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "json", KEY_JSON, NULL, 0, "Print JSON" },
		{ "fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
		  "Exit with 1 if, for a rail or the total, the whole interval of the change lies "
		  "above this, or the change cannot be judged" },
		{ "rails", KEY_RAILS, "GLOB[,GLOB...]", 0,
		  "Compare only these rails, of which total is one; !GLOB leaves some out" },
		{},
	};
	static const struct argp parser = {
		flags, parse_flag, "A B",
		"Show how each rail's energy changed from A to B, two results of 'railtrace stat "
		"--json', with the 95% interval of the change."
	};
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	FOR_EACH(path, call.paths, COUNT_OF(call.paths))
		output_check_not_input("-", *path, "a result");

	struct stat_file *a = read_result(call.paths[0]),
			 *b = a ? read_result(call.paths[1]) : NULL;
	struct comparison *comparison = b ? comparison_new(a, b, &call.options) : NULL;
	int status = comparison && !comparison->failures.count ? EXIT_SUCCESS : EXIT_FAILURE;

	if (comparison) {
		if (call.json)
			output_json(comparison_json(comparison));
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
