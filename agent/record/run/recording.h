// SPDX-License-Identifier: Apache-2.0
/* One run of `railtrace record`, from the first sample to the summary. */
#pragma once

#include <stdio.h>

#include "agent/record/run/measurement.h"

/*
 * Records until the duration is over, the command exits or a signal comes. Returns the exit status.
 */
int recording_run(const struct measurement_setup *setup, struct context *context,
		  void (*show_summary)(const struct stream *stream, FILE *out));
