// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/analysis/trace_input.h"

#include "agent/analysis/common/losses.h"
#include "agent/cli/common/command.h"

const char *get_trace_path_argument(char **arguments, size_t count)
{
	if (!count)
		usage_error("name a trace, or - for standard input");
	if (count > 1)
		usage_error("name one trace; 'railtrace merge' combines several into one");
	return arguments[0];
}

struct trace_index *trace_open_with_rails(const char *path)
{
	return trace_require_rails(trace_index_open(path));
}
