// SPDX-License-Identifier: Apache-2.0
/* One run of `record`, from the first sample to the table. */
#pragma once

#include "agent/record/context.h"

struct recording_setup {
	const char *path;
	/* Each of these may be 0 or NULL. */
	int64_t duration_ns;
	double rate_hz;
	char **command;
	const char *marks;
	bool compress;
};

/* Gives the exit status. */
int recording_run(const struct recording_setup *setup, struct context *context);
