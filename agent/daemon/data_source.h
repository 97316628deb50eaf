// SPDX-License-Identifier: Apache-2.0
/* The Perfetto data source: stays connected to traced, and runs a stream for each session. */
#pragma once

#include "agent/record/recorder.h"

struct data_source;

struct data_source_setup {
	struct loop *loop;
	struct recorder *recorder;
	const struct context *context;
	/* From flags, which overrule the configuration. NULL and 0 if not given. */
	const char *socket;
	double rate_hz;
};

struct data_source *data_source_new(const struct data_source_setup *setup);
/* Ends every session's stream, with nothing lost. */
void data_source_free(struct data_source *source);

/* Connects anew, which ends the sessions, if the configuration has changed how to connect. */
void data_source_reconfigure(struct data_source *source);
void data_source_trigger(struct data_source *source, const char *name);
bool data_source_is_connected(const struct data_source *source);
/* Where it is connected, or last tried to. NULL before the first try. */
const char *data_source_address(const struct data_source *source);
