// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/trace_options.h"

error_t trace_argument_parse(int key, char *text, struct argp_state *state, const char **path)
{
	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name a trace, or - for standard input");
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (*path)
		argp_error(state, "name one trace; 'railtrace merge' makes one of several");
	*path = text;
	return 0;
}
