// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/trace_input.h"

#include "agent/analysis/trace/losses.h"
#include "base/log.h"

struct trace_index *trace_open_with_rails(const char *path)
{
	struct trace_index *index = trace_index_open(path);

	if (!index)
		return NULL;
	losses_log(index);
	if (index->rails.count)
		return index;
	log_error("%s is a Perfetto trace, but has no samples of power rails; record it with the "
		  "data source railtrace while 'railtrace daemon' runs, or on Android with "
		  "android.power and collect_power_rails",
		  index->path);
	trace_index_free(index);
	return NULL;
}
