// SPDX-License-Identifier: Apache-2.0
/*
 * The part of a probe for a meter that has dials or a buffer. The sampler's thread takes the steps
 * with its lock released. All else here, and all but the arrangement, is under that lock.
 */
#pragma once

#include "agent/core/news.h"
#include "agent/core/sampling/probe.h"

struct probe_setup {
	struct wish wish;
	/* When the next step is due, or NEVER. */
	int64_t due_ns;
	/* As of the last step. */
	bool capturing;
	struct changes changes;
	struct news news;

	struct arrangement arrangement;
};

/* NULL for a meter that needs none. */
struct probe_setup *probe_setup_new(struct meter *meter);
/* Puts back whatever is still arranged, so it may block. */
void probe_setup_free(struct probe_setup *setup);
/* Takes over what the meter's forerunner could not put back. */
void probe_setup_inherit(struct probe_setup *setup, const struct changes *changes);

/* `demands` is indexed by rail. This one needs no lock. */
bool probe_wants_buffer(const struct probe *probe, const struct demand *demands);
/* A capture waits for its scans, so it needs a thread that `may_block`. */
void probe_set_wish(struct probe *probe, const struct demand *demands, bool may_block);
void probe_withdraw_wish(struct probe *probe);
/* Cuts a wait for scans short. libiio then prints errors, so it is the last resort. */
void probe_interrupt(struct probe *probe);
/* How much longer than on this machine a step may take. This one needs no lock. */
int64_t probe_link_patience_ns(const struct probe *probe, bool only_fetches);
/* Passes on what a step brought. Gives true if the main loop should hear of it soon. */
bool probe_take_step(struct probe *probe, struct ring *ring);
