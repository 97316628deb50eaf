// SPDX-License-Identifier: Apache-2.0
#include "agent/system/counter_sampler.h"

#include <sys/param.h>

#include "agent/system/sys_stats.h"
#include "base/alloc.h"
#include "base/clock.h"

/* Enough readings to tell how steady a rate is. */
#define READINGS_PER_RECORDING 12
#define MIN_PERIOD_NS (200 * NS_PER_MS)
#define MAX_PERIOD_NS (60 * NS_PER_S)
/* Readings may take a 300th of one CPU. */
#define PERIOD_PER_COST 300
/* The first reading also walks /sys/devices. */
#define FIRST_TIMEOUT_NS (5 * NS_PER_S)
#define TIMEOUT_NS NS_PER_S

static void read_on_thread(void *job)
{
	counter_reader_read(*(struct counter_reader **)job);
}

static void take_reader_back(void *owner, void *job)
{
	struct counter_sampler *sampler = owner;
	struct counter_reader **reader = job;

	sampler->reader = *reader;
	sampler->task = NULL;
	*reader = NULL;
	counter_events_write(&sampler->totals, sampler->reader, sampler->writer);
	sys_stats_write(sampler->reader, sampler->writer);

	int64_t time_ns = sampler->reader->time_ns;
	/* A recording of unknown length is taken to be half over. */
	int64_t period_ns = (sampler->duration_ns ?: 2 * (time_ns - sampler->start_ns)) /
			    READINGS_PER_RECORDING;

	period_ns = MAX(period_ns, sampler->reader->cost_ns * PERIOD_PER_COST);
	sampler->due_ns = time_ns + MIN(MAX(period_ns, MIN_PERIOD_NS), MAX_PERIOD_NS);
}

static void free_job(void *job)
{
	counter_reader_free(*(struct counter_reader **)job);
	free(job);
}

static void start_reading(struct counter_sampler *sampler)
{
	static const struct task_ops ops = { read_on_thread, take_reader_back, free_job };

	if (!sampler->reader)
		return;

	struct counter_reader **job = xcalloc(1, sizeof(*job));

	*job = sampler->reader;
	sampler->reader = NULL;
	sampler->task = task_start(&sampler->loop, &ops, sampler, job);
}

static void wait_for_reading(struct counter_sampler *sampler, int64_t timeout_ns)
{
	loop_run_until_idle(&sampler->loop, now_ns() + timeout_ns);
	sampler->is_stuck = !sampler->reader;
}

/* The reading is nearly always over, and the thread's join is all that is left. */
static void collect_reading(struct counter_sampler *sampler)
{
	if (sampler->task)
		loop_run_until_idle(&sampler->loop, now_ns() + 100 * NS_PER_US);
}

void counter_sampler_start(struct counter_sampler *sampler, const char *sysfs, int64_t duration_ns,
			   struct writer *writer)
{
	*sampler = (struct counter_sampler){ writer, duration_ns, now_ns(),
					     .reader = counter_reader_new(sysfs) };
	start_reading(sampler);
	wait_for_reading(sampler, FIRST_TIMEOUT_NS);
}

void counter_sampler_poll(struct counter_sampler *sampler)
{
	collect_reading(sampler);
	if (now_ns() >= sampler->due_ns)
		start_reading(sampler);
}

void counter_sampler_read_now(struct counter_sampler *sampler)
{
	/* A reading that hangs is waited for only once. */
	if (sampler->is_stuck)
		collect_reading(sampler);
	else
		wait_for_reading(sampler, TIMEOUT_NS);
	if (!sampler->reader)
		return;
	start_reading(sampler);
	wait_for_reading(sampler, TIMEOUT_NS);
}

void counter_sampler_done(struct counter_sampler *sampler)
{
	task_abandon(sampler->task);
	counter_reader_free(sampler->reader);
	counter_totals_done(&sampler->totals);
}
