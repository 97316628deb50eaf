// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/dump/dump.h"

#include <stdlib.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_options.h"

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	return trace_argument_parse(key, text, state, state->input);
}

int command_dump(int argc, char **argv)
{
	static const struct argp parser = {
		NULL, parse_flag, "FILE",
		"Print the packets of a Perfetto trace as they lie, each after its byte offset. It "
		"works on a pipe, named -."
	};
	const char *path = NULL;

	argp_parse(&parser, argc, argv, 0, NULL, &path);
	output_check_not_input("-", path, "the trace");
	return dump_trace(path, stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
