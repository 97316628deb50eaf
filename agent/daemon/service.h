// SPDX-License-Identifier: Apache-2.0
/* The daemon: owns every part, and passes signals and the configuration on to them. */
#pragma once

#include "agent/daemon/data_source.h"
#include "agent/daemon/snapshots.h"
#include "agent/daemon/trigger.h"

/* Flags, which overrule the configuration. NULL and 0 if not given. */
struct service_flags {
	char *socket, *snapshot_dir, *marks;
	double rate_hz;
	/* Negative if not given, since 0 turns it off. */
	int64_t flight_size;
};

struct service {
	struct loop loop;
	struct watch signals;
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
	struct supervisor *supervisor;
	struct message_bus *message_bus;
};

/* Warns of folders that the daemon would miss if it started now. */
void service_check(const struct context *context, const struct service_flags *flags);
/* Runs until SIGINT or SIGTERM. Logs why if it cannot start. */
int service_run(struct context *context, const struct service_flags *flags);
