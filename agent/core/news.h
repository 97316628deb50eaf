// SPDX-License-Identifier: Apache-2.0
/* What a sampler has to tell of a meter, beside its points. */
#pragma once

#include "agent/core/sampling/arrangement.h"
#include "agent/core/sampling/feed.h"

enum {
	MAX_PENDING_SYNCS = 8
};

struct probe;
struct rails;
struct stream;

struct news {
	struct warnings warnings;
	struct feed feed;
	struct {
		struct sync_point point;
		bool step;
	} syncs[MAX_PENDING_SYNCS];
	size_t sync_count;
	/* Scans that were counted, but did not fit the ring. */
	uint64_t dropped_scans;
};

/* Updates the probe's rails, and logs the warnings. Call it first. */
void news_tell_rails(const struct news *news, struct probe *probe, const struct rails *rails);
void news_tell_stream(const struct news *news, const struct probe *probe, struct stream *stream);
