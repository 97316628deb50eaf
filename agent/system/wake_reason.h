// SPDX-License-Identifier: Apache-2.0
/* Finds out from /sys what woke the machine from a suspend. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The counts of the kernel's wake-up sources at one time. A zeroed struct has none. */
struct wakeup_sources {
	struct wakeup_source *all;
	size_t count;
};

/* Replaces the counts with the present ones. */
void wakeup_sources_read(struct wakeup_sources *sources, const char *sysfs);
void wakeup_sources_done(struct wakeup_sources *sources);

/*
 * Call this after a resume. `sources` has counts from before the suspend, and gets the present
 * ones. `awake_ns` is a time on CLOCK_MONOTONIC shortly before the suspend. Returns a text to free,
 * or NULL if the kernel does not say.
 */
char *wake_reason_read(struct wakeup_sources *sources, const char *sysfs, int64_t awake_ns);
