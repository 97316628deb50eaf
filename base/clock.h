// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* The program's clock for all timestamps. It keeps counting during suspend. */
static inline int64_t now_ns(void)
{
	return clock_ns(CLOCK_BOOTTIME);
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = (long)(ns % NS_PER_S) };
}

static inline double seconds_from_ns(int64_t ns)
{
	return (double)ns / 1e9;
}

/* Returns the next multiple of the period, so that timers with the same period wake together. */
static inline int64_t next_multiple_of_period(int64_t time_ns, int64_t period_ns)
{
	return (time_ns / period_ns + 1) * period_ns;
}
