// SPDX-License-Identifier: Apache-2.0
/* Shares meters out among samplers: one for each bus, one for the rest, one for each straggler or
 * capture. */
#pragma once

#include "agent/core/sampling/sampler.h"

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

/* On failure the probe stays the caller's. */
int buses_add(struct buses *buses, struct probe *probe);
/* The probe must have been added. */
struct sampler *buses_sampler_of(const struct buses *buses, const struct probe *probe);

void buses_set_demands(struct buses *buses, const struct demand *demands);
void buses_await_points(struct buses *buses, int64_t patience_ns);
/* Deals with meters that hang or are slow, then hands over every point. */
void buses_drain(struct buses *buses, point_consumer *consume, void *context);
