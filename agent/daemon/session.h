// SPDX-License-Identifier: Apache-2.0
/* One instance of the data source in a Perfetto session. */
#pragma once

#include "agent/record/recorder.h"
#include "proto/traced/producer.h"

#define DATA_SOURCE_NAME "railtrace"
#define ANDROID_POWER_NAME "android.power"

/* What all sessions share. */
struct session_setup {
	struct recorder *recorder;
	const struct context *context;
	/* The rate from the command line, for sessions that specify none, or 0. */
	double rate_hz;
};

/* The callbacks that start, flush and stop sessions. Their context is a struct session_setup. */
extern const struct producer_handler session_handler;
