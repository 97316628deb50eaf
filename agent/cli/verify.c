// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/verify/verify.h"

#include <stdlib.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_options.h"

enum {
	KEY_STRICT = 0x200
};

struct call {
	const char *path;
	bool strict;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key != KEY_STRICT)
		return trace_argument_parse(key, text, state, &call->path);
	call->strict = true;
	return 0;
}

int command_verify(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "strict", KEY_STRICT, NULL, 0,
		  "Hold other writers' rails to railtrace's conventions too" },
		{}
	};
	static const struct argp parser = { flags, parse_flag, "FILE",
					    "Check the rails of a Perfetto trace, and print each "
					    "broken rule with its byte offset." };
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	output_check_not_input("-", call.path, "the trace");

	struct trace_index *index = trace_index_open(call.path);
	bool sound = index && verify_trace(index, call.strict, stdout) == 0;

	trace_index_free(index);
	return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
