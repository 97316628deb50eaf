// SPDX-License-Identifier: Apache-2.0
/* Shares meters out among samplers: one for each bus, one for the rest, one for each straggler or
 * capture. */
#pragma once

#include "agent/sampler/sampler.h"

struct bus {
	/* NULL for meters that are on no known bus. */
	char *name;
	struct sampler *sampler;
	bool for_capture;
};

/* Zeroed but for the first two, it is empty. */
struct buses {
	int wake_fd;
	bool realtime;
	/* Oldest first, which is the order to drain them in. */
	struct bus *all;
	size_t count;
};

void buses_done(struct buses *buses);

/* On failure the active meter stays the caller's. */
int buses_add(struct buses *buses, struct active_meter *active_meter);
/* The active meter must have been added. */
struct sampler *buses_sampler_of(const struct buses *buses,
				 const struct active_meter *active_meter);

void buses_set_requests(struct buses *buses, const struct rail_request *requests);
void buses_await_points(struct buses *buses, int64_t timeout_ns);
/* Deals with meters that hang or are slow, then hands over every point. */
void buses_drain(struct buses *buses, point_consumer *consume, void *context);
