// SPDX-License-Identifier: Apache-2.0
/* The options that say how one input of a merge is aligned. */
#pragma once

#include "agent/analysis/merge/alignment.h"
#include "agent/cli/common/command.h"

/* A zeroed struct has no option set. */
struct merge_options {
	bool rails_only;
	struct alignment_request request;
};

/*
 * Parsing `merge_flags` fills `pending_merge_options`. At each file argument, the command copies
 * those options for that file and clears them.
 */
extern const struct flag_group merge_flags;
extern struct merge_options pending_merge_options;

/* Returns whether any option is set. */
bool merge_options_given(const struct merge_options *options);
/* Exits with a usage error if the options conflict. */
void merge_options_check(const struct merge_options *options);
