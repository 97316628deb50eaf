// SPDX-License-Identifier: Apache-2.0
/* One instance of the data source in a Perfetto session. */
#pragma once

#include "agent/record/recorder.h"
#include "proto/traced/producer.h"

#define DATA_SOURCE_NAME "railtrace"
#define ANDROID_POWER_NAME "android.power"

struct session_context {
	struct recorder *recorder;
	const struct context *context;
	/* For sessions that name no rate, or 0. */
	double rate_hz;
};

/* Its context is a struct session_context. */
extern const struct producer_handler session_handler;
