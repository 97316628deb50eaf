// SPDX-License-Identifier: Apache-2.0
#include "agent/core/scanner.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"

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
	struct scanner *scanner = owner;
	struct search *search = job;

	scanner->running = NULL;
	scanner->last_ns = now_ns();
	if (search->inventory->starved && !scanner->starved)
		log_warning("cannot search for meters: too many open files; keeping those in use. "
			    "If this lasts, raise the limit (ulimit -Hn)");
	scanner->starved = search->inventory->starved;
	/* What it could not open would pass for unplugged. */
	if (scanner->starved) {
		scanner_request(scanner, CALM_NS);
		return;
	}
	scanner->found(scanner, search->inventory);
	search->inventory = NULL;
	if (scanner->again)
		scanner_hurry(scanner);
}

static void search_release(void *job)
{
	inventory_free(((struct search *)job)->inventory);
	free(job);
}

static void on_timer(struct watch *watch)
{
	static const struct task_ops ops = { search_run, search_done, search_release };
	struct scanner *scanner = CONTAINER_OF(watch, struct scanner, timer);
	struct search *search = xcalloc(1, sizeof(*search));

	search->sources = scanner->sources;
	scanner->last_ns = now_ns();
	scanner->running = task_start(scanner->loop, &ops, scanner, search);
	if (!scanner->running)
		scanner_request(scanner, CALM_NS);
}

void scanner_request(struct scanner *scanner, int64_t max_pause_ns)
{
	if (scanner->running || scanner->timer.deadline_ns != NEVER)
		return;
	if (now_ns() - scanner->last_ns > CALM_NS)
		scanner->pause_ns = 0;
	scanner->timer.deadline_ns = scanner->last_ns + scanner->pause_ns;
	scanner->pause_ns = MIN(MAX(scanner->pause_ns * 3 / 2, MIN_PAUSE_NS), max_pause_ns);
}

void scanner_hurry(struct scanner *scanner)
{
	/* A search that has begun may already have passed the change. */
	scanner->again = scanner->running;
	scanner->pause_ns = MIN_PAUSE_NS;
	if (!scanner->running)
		scanner->timer.deadline_ns =
			MIN(scanner->timer.deadline_ns, now_ns() + MIN_PAUSE_NS);
}

void scanner_init(struct scanner *scanner, struct loop *loop, const struct sources *sources,
		  void (*found)(struct scanner *scanner, struct inventory *inventory))
{
	*scanner = (struct scanner){ .loop = loop, .sources = sources, .found = found };
	loop_add(loop, &scanner->timer, -1, on_timer);
}

void scanner_done(struct scanner *scanner)
{
	loop_remove(&scanner->timer);
	task_abandon(scanner->running);
}
