// SPDX-License-Identifier: Apache-2.0
/* Saves snapshots of the flight recorder in a folder, and deletes the oldest ones. */
#pragma once

#include "agent/daemon/file_writer.h"
#include "agent/daemon/flight_recorder.h"

struct snapshots {
	struct flight_recorder *flight;
	char *folder;
	int64_t keep;
	struct watch timer;
	struct file_writer writer;
	/* The reason for the pending snapshot, or NULL. New requests are ignored meanwhile. */
	char *reason;
	int64_t due_ns;
};

void snapshots_init(struct snapshots *snapshots, struct flight_recorder *flight);
void snapshots_configure(struct snapshots *snapshots, const struct flight_config *config);
/* Takes a pending snapshot immediately. Then run the loop until its tasks are done. */
void snapshots_save_pending_now(struct snapshots *snapshots);
void snapshots_done(struct snapshots *snapshots);

/* Saves a snapshot after the delay. `reason` becomes part of the file's name. */
void snapshots_request(struct snapshots *snapshots, const char *reason, int64_t delay_ns);
