// SPDX-License-Identifier: Apache-2.0
/*
 * Lets one thread sleep until a deadline, or until another thread wakes it. It calls futex
 * directly, since sem_clockwait() adds about 2% to the CPU time of a thread that wakes often.
 */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* A zeroed struct has no wake-up pending. */
struct wakeup {
	atomic_int pending;
};

static inline void wakeup_post(struct wakeup *wakeup)
{
	atomic_store(&wakeup->pending, 1);
	syscall(SYS_futex, &wakeup->pending, FUTEX_WAKE_PRIVATE, 1);
}

/* The deadline is on CLOCK_MONOTONIC, or NEVER. It may return early. */
static inline void wakeup_wait(struct wakeup *wakeup, int64_t deadline_ns)
{
	/* This system call takes two longs, whatever the size of time_t. */
	long deadline[2] = { (long)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S) };

	syscall(SYS_futex, &wakeup->pending, FUTEX_WAIT_BITSET_PRIVATE, 0,
		deadline_ns == NEVER ? NULL : deadline, NULL, FUTEX_BITSET_MATCH_ANY);
	if (atomic_load_explicit(&wakeup->pending, memory_order_relaxed))
		atomic_store(&wakeup->pending, 0);
}
