// SPDX-License-Identifier: Apache-2.0
/* Rewrites the uuids and times in railtrace's own events, and writes the events of a merge. */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "agent/analysis/merge/merge_ids.h"
#include "proto/write/sink.h"

/* Appends the packet's event, rewritten. Returns false if the event needs no rewriting. */
bool merge_rewrite_event(struct bytes *out, const struct packet *packet, struct merge_ids *ids,
			 const struct alignment *alignment);
/* Writes events that say how an input's times were shifted, and which streams that affected. */
void merge_write_alignment(struct sink *sink, uint32_t sequence, const struct alignment *alignment,
			   const uint64_t *session_uuids, size_t uuid_count);
