// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/trace_input.h"

#include "agent/analysis/common/losses.h"
#include "agent/cli/common/command.h"
#include "base/log.h"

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
	struct trace_index *index = trace_index_open(path);

	if (!index)
		return NULL;
	losses_log_warnings(index);
	if (index->rails.count)
		return index;
	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		FOR_EACH(warning, (*stream)->warnings.all, (*stream)->warnings.count)
			log_warning("%s: the agent warned: %s", index->path, *warning);
	if (index->notes.stream_count)
		log_error("%s has no samples, though railtrace took part in it; 'railtrace list' "
			  "shows the rails that you can choose",
			  index->path);
	else
		log_error("%s is a Perfetto trace, but has no samples of power rails; record it "
			  "with the data source railtrace while 'railtrace daemon' runs, or on "
			  "Android with "
			  "android.power and collect_power_rails",
			  index->path);
	trace_index_free(index);
	return NULL;
}
