// SPDX-License-Identifier: Apache-2.0
/* railtrace's own events name uuids and times, which a merge may change. */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "agent/analysis/merge/merge_ids.h"
#include "proto/write/sink.h"

/* Appends the packet's event field. Gives false, and appends nothing, if it is no note or mark. */
bool merge_put_event(struct bytes *out, const struct packet *packet, struct merge_ids *ids,
		     const struct alignment *alignment);
/* Records how an input was moved, and which of the output's session uuids were on its clock. */
void merge_write_alignment(struct sink *sink, uint32_t sequence, const struct alignment *alignment,
			   const uint64_t *session_uuids, size_t uuid_count);
