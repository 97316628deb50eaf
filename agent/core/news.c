// SPDX-License-Identifier: Apache-2.0
#include "agent/core/news.h"

#include <string.h>

#include "agent/core/sampling/probe.h"
#include "agent/core/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"

void news_tell_rails(const struct news *news, struct probe *probe, const struct rails *rails)
{
	const struct rail *first = rails->all[probe->taps[0].rail];

	FOR_EACH(tap, probe->taps, probe->meter->channel_count)
		rails->all[tap->rail]->feed = news->feed;
	FOR_EACH(text, news->warnings.texts, news->warnings.count) {
		if (probe->last_warning && strcmp(probe->last_warning, *text) == 0)
			continue;
		free(probe->last_warning);
		probe->last_warning = xstrdup(*text);
		log_warning("%s: %s", first->name, *text);
	}
}

void news_tell_stream(const struct news *news, const struct probe *probe, struct stream *stream)
{
	const struct lane *told = NULL;

	FOR_EACH(tap, probe->taps, probe->meter->channel_count) {
		struct lane *lane = stream_lane(stream, tap->rail);

		if (lane)
			lane_hear(lane, news->dropped_scans);
		told = told ?: lane;
	}
	if (!told)
		return;
	FOR_EACH(text, news->warnings.texts, news->warnings.count) {
		AUTO_FREE char *warning = xasprintf("%s: %s", told->rail->name, *text);

		stream_add_warning(stream, warning);
	}
	FOR_EACH(sync, news->syncs, news->sync_count)
		clock_write_sync(stream->writer, &news->feed.clock, &news->feed.way, &sync->point,
				 sync->step, now_ns());
}
