// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rediscovery.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "hal/backends/search.h"

#define MIN_DELAY_NS (50 * NS_PER_MS)
/* After this long without a search, the next request starts one immediately. */
#define BACKOFF_RESET_NS (3 * NS_PER_S)

struct search {
	struct sources sources;
	struct inventory *inventory;
};

static void search_run(void *job)
{
	struct search *search = job;

	search->inventory = inventory_discover(&search->sources);
}

static void search_done(void *owner, void *job)
{
	struct rediscovery *rediscovery = owner;
	struct search *search = job;

	rediscovery->running = NULL;
	rediscovery->last_ns = now_ns();
	if (search->inventory->out_of_fds && !rediscovery->out_of_fds)
		log_warning("cannot search for meters: too many open files; keeping those in use. "
			    "If this lasts, raise the limit (ulimit -Hn)");
	rediscovery->out_of_fds = search->inventory->out_of_fds;
	/* Discard the result, since meters that could not be opened would look unplugged. */
	if (rediscovery->out_of_fds) {
		rediscovery_request(rediscovery, BACKOFF_RESET_NS);
		return;
	}
	rediscovery->found(rediscovery, search->inventory);
	search->inventory = NULL;
	if (rediscovery->again)
		rediscovery_request_now(rediscovery);
}

static void search_release(void *job)
{
	inventory_free(((struct search *)job)->inventory);
	sources_done(&((struct search *)job)->sources);
	free(job);
}

static void on_timer(struct watch *watch)
{
	static const struct task_ops ops = { search_run, search_done, search_release };
	struct rediscovery *rediscovery = CONTAINER_OF(watch, struct rediscovery, timer);
	struct search *search = xcalloc(1, sizeof(*search));

	search->sources = rediscovery->choose(rediscovery);
	rediscovery->last_ns = now_ns();
	rediscovery->running = task_start(rediscovery->loop, &ops, rediscovery, search);
	if (!rediscovery->running)
		rediscovery_request(rediscovery, BACKOFF_RESET_NS);
}

void rediscovery_request(struct rediscovery *rediscovery, int64_t max_delay_ns)
{
	if (rediscovery->running || rediscovery->timer.deadline_ns != NEVER)
		return;
	if (now_ns() - rediscovery->last_ns > BACKOFF_RESET_NS)
		backoff_reset(&rediscovery->backoff);
	rediscovery->timer.deadline_ns = rediscovery->last_ns + rediscovery->backoff.delay_ns;
	rediscovery->backoff.max_ns = max_delay_ns;
	backoff_next(&rediscovery->backoff);
}

void rediscovery_request_now(struct rediscovery *rediscovery)
{
	/* A running search may have missed the change, so repeat it. */
	rediscovery->again = rediscovery->running;
	rediscovery->backoff.delay_ns = MIN_DELAY_NS;
	if (!rediscovery->running)
		rediscovery->timer.deadline_ns =
			MIN(rediscovery->timer.deadline_ns, now_ns() + MIN_DELAY_NS);
}

void rediscovery_init(struct rediscovery *rediscovery, struct loop *loop,
		      struct sources (*choose)(struct rediscovery *rediscovery),
		      void (*found)(struct rediscovery *rediscovery, struct inventory *inventory))
{
	*rediscovery = (struct rediscovery){ .loop = loop,
					     .choose = choose,
					     .found = found,
					     .backoff = { MIN_DELAY_NS, .growth_percent = 50 } };
	loop_add(loop, &rediscovery->timer, -1, on_timer);
}

void rediscovery_done(struct rediscovery *rediscovery)
{
	loop_remove(&rediscovery->timer);
	task_abandon(rediscovery->running);
}
