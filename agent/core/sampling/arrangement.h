// SPDX-License-Identifier: Apache-2.0
/*
 * How a meter is set up while it is wanted: its dials are turned and its buffer runs. Afterwards
 * all is put back. The steps may block, so they are a sampler's to take.
 */
#pragma once

#include "agent/core/sampling/capture.h"
#include "agent/core/sampling/demand.h"

enum {
	WARNING_MAX = 256,
	MAX_PENDING_WARNINGS = 4,
};

/* What the rails of one meter together want of it. */
struct wish {
	bool buffered, levels;
	struct tuning tuning;
};

struct warnings {
	char texts[MAX_PENDING_WARNINGS][WARNING_MAX];
	size_t count;
};

/* Zeroed but for the meter, nothing is arranged. */
struct arrangement {
	struct meter *meter;
	struct wish granted;
	struct changes changes;
	struct capture capture;

	/* What the last step gave: the error that ended the capture, or 0, and things to tell. */
	int failure;
	struct warnings warnings;

	/* Since the wish was granted, and since the last start. */
	bool has_delivered, is_delivering;
	bool told_of_pace;
	/* What the last fetch failed with. It may have been cut short, for a wish that is on its
	 * way. */
	int fetch_error;
	int64_t retry_ns, pause_ns;
};

bool wish_equal(const struct wish *a, const struct wish *b);

/* Grants a new wish, or else goes on with the capture. */
void arrangement_step(struct arrangement *arrangement, const struct wish *wish);
/* Whether the next step only waits for a batch. */
bool arrangement_will_fetch(const struct arrangement *arrangement, const struct wish *wish);
/* When the next step is due if the wish stays the same, or NEVER. */
int64_t arrangement_due_ns(const struct arrangement *arrangement);
/* Puts back all that it can. */
void arrangement_undo(struct arrangement *arrangement);
