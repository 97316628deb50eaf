// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rediscovery.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "hal/backends/search.h"

#define MIN_PAUSE_NS (50 * NS_PER_MS)
/* After this long with no request, the next is answered at once. */
#define CALM_NS (3 * NS_PER_S)

struct search {
	const struct sources *sources;
	struct inventory *inventory;
};

static void search_run(void *job)
{
	struct search *search = job;

	search->inventory = inventory_discover(search->sources);
}

static void search_done(void *owner, void *job)
{
	struct rediscovery *rediscovery = owner;
	struct search *search = job;

	rediscovery->running = NULL;
	rediscovery->last_ns = now_ns();
	if (search->inventory->starved && !rediscovery->starved)
		log_warning("cannot search for meters: too many open files; keeping those in use. "
			    "If this lasts, raise the limit (ulimit -Hn)");
	rediscovery->starved = search->inventory->starved;
	/* What it could not open would pass for unplugged. */
	if (rediscovery->starved) {
		rediscovery_request(rediscovery, CALM_NS);
		return;
	}
	rediscovery->found(rediscovery, search->inventory);
	search->inventory = NULL;
	if (rediscovery->again)
		rediscovery_hurry(rediscovery);
}

static void search_release(void *job)
{
	inventory_free(((struct search *)job)->inventory);
	free(job);
}

static void on_timer(struct watch *watch)
{
	static const struct task_ops ops = { search_run, search_done, search_release };
	struct rediscovery *rediscovery = CONTAINER_OF(watch, struct rediscovery, timer);
	struct search *search = xcalloc(1, sizeof(*search));

	search->sources = rediscovery->sources;
	rediscovery->last_ns = now_ns();
	rediscovery->running = task_start(rediscovery->loop, &ops, rediscovery, search);
	if (!rediscovery->running)
		rediscovery_request(rediscovery, CALM_NS);
}

void rediscovery_request(struct rediscovery *rediscovery, int64_t max_pause_ns)
{
	if (rediscovery->running || rediscovery->timer.deadline_ns != NEVER)
		return;
	if (now_ns() - rediscovery->last_ns > CALM_NS)
		rediscovery->pause_ns = 0;
	rediscovery->timer.deadline_ns = rediscovery->last_ns + rediscovery->pause_ns;
	rediscovery->pause_ns = MIN(MAX(rediscovery->pause_ns * 3 / 2, MIN_PAUSE_NS), max_pause_ns);
}

void rediscovery_hurry(struct rediscovery *rediscovery)
{
	/* A search that has begun may already have passed the change. */
	rediscovery->again = rediscovery->running;
	rediscovery->pause_ns = MIN_PAUSE_NS;
	if (!rediscovery->running)
		rediscovery->timer.deadline_ns =
			MIN(rediscovery->timer.deadline_ns, now_ns() + MIN_PAUSE_NS);
}

void rediscovery_init(struct rediscovery *rediscovery, struct loop *loop,
		      const struct sources *sources,
		      void (*found)(struct rediscovery *rediscovery, struct inventory *inventory))
{
	*rediscovery = (struct rediscovery){ .loop = loop, .sources = sources, .found = found };
	loop_add(loop, &rediscovery->timer, -1, on_timer);
}

void rediscovery_done(struct rediscovery *rediscovery)
{
	loop_remove(&rediscovery->timer);
	task_abandon(rediscovery->running);
}
