// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/dump/dump.h"

#include "agent/cli/analysis/trace_input.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output_checks.h"

static int run(char **arguments, size_t count)
{
	const char *path = get_trace_path_argument(arguments, count);

	output_check_not_input("-", path, "the trace");
	return dump_trace(path, stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Print a trace's packets in file order",
	.usage = "FILE",
	.description = "Print the packets of a Perfetto trace in file order, each with its byte "
		       "offset. If FILE is -, read standard input, which may be a pipe.",
	.run = run,
};
