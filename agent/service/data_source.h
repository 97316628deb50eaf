// SPDX-License-Identifier: Apache-2.0
/* The Perfetto data source: stays connected to traced, and runs a stream for each session. */
#pragma once

#include "agent/core/recorder.h"

struct data_source;

struct data_source_setup {
	struct loop *loop;
	struct recorder *recorder;
	const struct survey *survey;
	/* From flags, which overrule the configuration. NULL and 0 if not given. */
	const char *socket;
	double rate_hz;
};

struct data_source *data_source_new(const struct data_source_setup *setup);
/* Ends every session's stream, with nothing lost. */
void data_source_free(struct data_source *source);
