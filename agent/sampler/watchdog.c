// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/watchdog.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* The timer is postponed this much further than it must be, so that few ticks need to do it. */
#define MARGIN_NS (250 * NS_PER_MS)

static void on_timer(struct watch *watch)
{
	eventfd_t count;

	if (eventfd_read(watch->fd, &count) == 0)
		eventfd_write(CONTAINER_OF(watch, struct watchdog, timer)->wake_fd, 1);
}

/* Without a free descriptor it stays off, and a hang is noticed at the next drain. */
void watchdog_start(struct watchdog *watchdog, struct loop *loop, int wake_fd)
{
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	*watchdog = (struct watchdog){ .wake_fd = wake_fd, .expiry_ns = NEVER };
	if (fd >= 0)
		loop_add(loop, &watchdog->timer, fd, on_timer);
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (watchdog->timer.ready)
		close(watchdog->timer.fd);
	loop_remove(&watchdog->timer);
}

void watchdog_expect_tick(struct watchdog *watchdog, int64_t tick_ns)
{
	int64_t latest_ns = tick_ns == NEVER ? NEVER : tick_ns + HANG_NS + MARGIN_NS;
	/* It repeats, because a late tick may not have been hanging for long at the first time. */
	struct itimerspec timer = { .it_interval = timespec_from_ns(MARGIN_NS) };

	if (!watchdog->timer.ready ||
	    (watchdog->expiry_ns <= latest_ns && watchdog->expiry_ns > latest_ns - MARGIN_NS))
		return;
	watchdog->expiry_ns = latest_ns;
	if (latest_ns != NEVER)
		timer.it_value = timespec_from_ns(latest_ns);
	timerfd_settime(watchdog->timer.fd, TFD_TIMER_ABSTIME, &timer, NULL);
}
