// SPDX-License-Identifier: Apache-2.0
/* One CPU's perf event for context switches and new threads, and its ring buffer. */
#pragma once

#include "agent/system/sched_record.h"

struct perf_ring_setup {
	/* Report the programs that this process starts, instead of all threads. */
	bool only_children;
	/* Report the cgroup at each switch. It needs Linux 5.7, and all threads. */
	bool with_cgroups;
	/* Let perf_ring_unreported_loss() work. It needs Linux 6.0. */
	bool with_lost_count;
	/* A power of two, and a multiple of the page size. */
	size_t size;
	/* What to add to the kernel's times, which know of no time namespace. */
	int64_t offset_ns;
};

/* It is closed while `page` is NULL. */
struct perf_ring {
	const struct perf_ring_setup *setup;
	uint32_t cpu;
	/* `fd` is readable when a quarter of the ring is full. */
	int fd, probe_fd;
	struct perf_event_mmap_page *page;
	/* Where the ring ended when it was last full, or 0. The next record reports any loss. */
	uint64_t full_at;
	/* The sum of the RECORD_LOST records so far. */
	uint64_t lost;
};

/*
 * Returns -ENODEV if the CPU is offline, and -ENOMEM if there is not enough locked memory. If all
 * threads are reported, a first record comes within a millisecond, even if the CPU never switches.
 */
int perf_ring_open(struct perf_ring *ring, const struct perf_ring_setup *setup, uint32_t cpu);
void perf_ring_close(struct perf_ring *ring);

/* Moves the records up to that time to the end of the list. */
void perf_ring_read(struct perf_ring *ring, int64_t until_ns, struct sched_records *records);
/* Returns how many records the kernel has dropped but not yet reported, or -1 if unknown. */
int64_t perf_ring_unreported_loss(const struct perf_ring *ring);
/* An event stops for good when its CPU goes offline. Asking wakes the CPU. */
bool perf_ring_has_stopped(const struct perf_ring *ring);

/* Returns a descriptor to keep open while rings with `only_children` are, or a negative errno. */
int perf_keep_events_from_children(void);
