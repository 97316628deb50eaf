// SPDX-License-Identifier: Apache-2.0
/* The running daemon's parts. service.c creates them, and the D-Bus methods use them. */
#pragma once

#include "agent/daemon/data_source.h"
#include "agent/daemon/metrics.h"
#include "agent/daemon/snapshots.h"
#include "agent/daemon/trigger.h"

/* Command-line options, which override the configuration. NULL or 0 if not given. */
struct service_flags {
	char *socket, *snapshot_dir, *marks;
	double rate_hz;
	/* Negative if not given, since 0 turns the flight recorder off. */
	int64_t flight_size;
};

struct service {
	struct loop loop;
	const struct service_flags *flags;
	struct context *context;
	int64_t start_ns;
	/* Why the last reload failed, or NULL. */
	char *config_error;

	struct recorder *recorder;
	struct data_source *data_source;
	struct flight_recorder flight;
	struct snapshots snapshots;
	struct trigger **triggers;
	size_t trigger_count;
	struct metrics *metrics;
};
