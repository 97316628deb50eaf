// SPDX-License-Identifier: Apache-2.0
/* Saves the flight recorder into a folder, and keeps only the newest files there. */
#pragma once

#include "agent/daemon/flight_recorder.h"
#include "base/task.h"

struct snapshots {
	struct flight_recorder *flight;
	char *folder;
	int64_t keep;
	struct watch timer;
	struct task *saving;
	/* Why the next one is wanted, or NULL. One snapshot serves all who ask before it is taken.
	 */
	char *reason;
	int64_t due_ns;
	/* Why the last one was not saved, or NULL. */
	char *error;
};

void snapshots_init(struct snapshots *snapshots, struct flight_recorder *flight);
void snapshots_configure(struct snapshots *snapshots, const struct flight_config *config);
/* Takes one that is still due, now. Run the loop until its tasks are done. */
void snapshots_finish(struct snapshots *snapshots);
void snapshots_done(struct snapshots *snapshots);

/* `reason` becomes part of the file's name. */
void snapshots_request(struct snapshots *snapshots, const char *reason, int64_t delay_ns);
