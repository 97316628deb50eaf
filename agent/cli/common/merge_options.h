// SPDX-License-Identifier: Apache-2.0
/* The flags that say how one input of a merge is aligned. */
#pragma once

#include <argp.h>

#include "agent/analysis/merge/alignment.h"

/* Zeroed, it has no flag. */
struct merge_options {
	bool is_given, rails_only;
	struct alignment_request request;
};

/* Its input is a struct merge_options. */
extern const struct argp merge_options_parser;

/* Ends the program if the flags do not go together. */
void merge_options_check(struct argp_state *state, const struct merge_options *options);
void merge_options_done(struct merge_options *options);
