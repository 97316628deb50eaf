// SPDX-License-Identifier: Apache-2.0
#include "agent/core/meter_events.h"

#include <string.h>

#include "agent/core/sampling/probe.h"
#include "agent/core/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"

void warnings_done(struct warnings *warnings)
{
	FOR_EACH(text, warnings->texts, warnings->count)
		free(*text);
	free(warnings->texts);
	*warnings = (struct warnings){};
}

void meter_events_log(const struct meter_events *events, struct probe *probe,
		      const struct rails *rails)
{
	const struct rail *first = rails->all[probe->taps[0].rail];

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		struct rail *rail = rails->all[tap->rail];

		rail->feed = events->feed;
		rail->update_ns = events->update_ns ?: rail->update_ns;
	}
	if (events->restored)
		log_info("%s: restored the settings that an earlier run left changed", first->name);
	FOR_EACH(text, events->warnings.texts, events->warnings.count) {
		if (probe->last_warning && strcmp(probe->last_warning, *text) == 0)
			continue;
		free(probe->last_warning);
		probe->last_warning = xstrdup(*text);
		log_warning("%s: %s", first->name, *text);
	}
}

void meter_events_write(const struct meter_events *events, const struct probe *probe,
			struct stream *stream)
{
	const struct lane *first = NULL;

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		struct lane *lane = stream_lane(stream, tap->rail);

		if (lane)
			lane_hear(lane, events->dropped_scans);
		first = first ?: lane;
	}
	if (!first)
		return;
	FOR_EACH(text, events->warnings.texts, events->warnings.count) {
		AUTO_FREE char *warning = xasprintf("%s: %s", first->rail->name, *text);

		stream_add_warning(stream, warning);
	}
	FOR_EACH(sync, events->syncs, events->sync_count)
		clock_write_sync(stream->writer, &events->feed.clock, &events->feed.way,
				 &sync->point, sync->step, now_ns());
}
