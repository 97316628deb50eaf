// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/verify/verify.h"

#include "agent/cli/analysis/trace_input.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output_checks.h"

static bool strict;

static const struct flag flags[] = {
	{ "strict", 0, NULL, flag_set_true, &strict,
	  "Also apply railtrace's own conventions to rails that other programs wrote" },
	{},
};

static int run(char **arguments, size_t count)
{
	const char *path = get_trace_path_argument(arguments, count);

	output_check_not_input("-", path, "the trace");

	struct trace_index *index = trace_index_open(path);
	bool valid = index && verify_trace(index, strict, stdout) == 0;

	trace_index_free(index);
	return valid ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command verify_command = {
	.name = "verify",
	.summary = "Check a trace for format errors",
	.usage = "FILE",
	.description =
		"Check the rails in a Perfetto trace, and print each error with its byte offset.",
	.flags = flags,
	.run = run,
};
