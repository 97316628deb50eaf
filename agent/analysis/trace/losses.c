// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/trace/losses.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"

enum {
	MAX_FLAWS_TOLD = 5
};

void losses_explain(const struct trace_index *index, void (*take)(void *context, char *sentence),
		    void *context)
{
	FOR_EACH(flaw, index->flaws, MIN(index->flaw_count, MAX_FLAWS_TOLD))
		take(context, reader_explain_flaw(flaw->flaw, flaw->offset, flaw->size));
	if (index->flaw_count > MAX_FLAWS_TOLD)
		take(context,
		     xasprintf("it is damaged in %zu more places, which 'railtrace verify' lists",
			       index->flaw_count - MAX_FLAWS_TOLD));
	if (index->timeless_samples)
		take(context, xasprintf("samples left out, being malformed or having no time that "
					"converts to BOOTTIME: %" PRIu64,
					index->timeless_samples));
	if (index->samples_past_limit)
		take(context, xasprintf("%" PRIu64 " samples are left out: they pass the limit of "
					"%d rails, %d uuids or index %d",
					index->samples_past_limit, TRACE_MAX_RAILS, TRACE_MAX_UUIDS,
					TRACE_MAX_INDEX));
}

static void log_sentence(void *path, char *sentence)
{
	log_warning("%s: %s", (const char *)path, sentence);
	free(sentence);
}

void losses_log(const struct trace_index *index)
{
	losses_explain(index, log_sentence, (void *)index->path);
}
