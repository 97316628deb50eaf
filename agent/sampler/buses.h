// SPDX-License-Identifier: Apache-2.0
/*
 * Assigns meters to sampler threads. Each hardware bus has one sampler, and meters on no known bus
 * share another. A meter that captures from its buffer, or that is slow, gets its own.
 */
#pragma once

#include "agent/sampler/sampler.h"

struct bus {
	/* NULL for meters that are on no known bus. */
	char *name;
	struct sampler *sampler;
};

/* To initialize it, set the first three fields, and zero the rest. */
struct buses {
	struct loop *loop;
	int wake_fd;
	bool realtime;
	/* Oldest first. Draining in this order keeps the points of a moved meter in time order. */
	struct bus *all;
	size_t count;
};

void buses_done(struct buses *buses);

/* Takes ownership of the meter. On failure, the caller still owns it. */
int buses_add_meter(struct buses *buses, struct active_meter *active);
/* `requests` is indexed by rail number. */
void buses_set_requests(struct buses *buses, const struct rail_request *requests,
			int64_t drain_period_ns);
/* Returns false if the rings are due to be drained. Drain them, and call it again. */
bool buses_await_points(struct buses *buses, int64_t deadline_ns);
/* Returns the time of the last tick before the first suspend since the previous call, if any. */
int64_t buses_take_awake_time(struct buses *buses);
/* Isolates meters that hang or are slow, then passes all new points to `consume`. */
void buses_drain(struct buses *buses, point_consumer *consume, void *context);
