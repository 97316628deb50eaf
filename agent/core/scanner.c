// SPDX-License-Identifier: Apache-2.0
#include "agent/core/scanner.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "agent/core/thread.h"
#include "base/clock.h"

#define MIN_PAUSE_NS (50 * NS_PER_MS)
#define MAX_PAUSE_NS (3 * NS_PER_S)

/* The thread and the scanner both hold it, and the last to let go frees it. */
struct scan {
	struct sources sources;
	_Atomic(struct inventory *) inventory;
	int done_fd;
	atomic_int holders;
};

static void scan_release(struct scan *scan)
{
	if (!scan || atomic_fetch_sub(&scan->holders, 1) > 1)
		return;
	inventory_free(scan->inventory);
	close_descriptor(&scan->done_fd);
	free(scan);
}

static void *search(void *context)
{
	struct scan *scan = context;

	scan->inventory = inventory_discover(&scan->sources);
	eventfd_write(scan->done_fd, 1);
	scan_release(scan);
	return NULL;
}

static void start(struct scanner *scanner)
{
	struct scan *scan = xcalloc(1, sizeof(*scan));
	pthread_t thread;

	scan->sources = *scanner->sources;
	scan->done_fd = eventfd(0, EFD_CLOEXEC);
	scan->holders = 2;
	scanner->last_ns = now_ns();
	if (scan->done_fd < 0 || thread_start(&thread, "scanner", search, scan) < 0) {
		scan->holders = 1;
		scan_release(scan);
		scanner_request(scanner);
		return;
	}
	pthread_detach(thread);
	scanner->running = scan;
	scanner->watch.fd = scan->done_fd;
}

static void ready(struct watch *watch)
{
	struct scanner *scanner = CONTAINER_OF(watch, struct scanner, watch);

	if (!scanner->running) {
		start(scanner);
		return;
	}

	struct inventory *inventory = atomic_exchange(&scanner->running->inventory, NULL);

	scan_release(scanner->running);
	scanner->running = NULL;
	scanner->last_ns = now_ns();
	watch->fd = -1;
	scanner->found(scanner, inventory);
	if (scanner->again)
		scanner_hurry(scanner);
}

void scanner_request(struct scanner *scanner)
{
	if (scanner->running || scanner->watch.deadline_ns != NEVER)
		return;
	if (now_ns() - scanner->last_ns > MAX_PAUSE_NS)
		scanner->pause_ns = 0;
	scanner->watch.deadline_ns = scanner->last_ns + scanner->pause_ns;
	scanner->pause_ns = MIN(MAX(2 * scanner->pause_ns, MIN_PAUSE_NS), MAX_PAUSE_NS);
}

void scanner_hurry(struct scanner *scanner)
{
	/* A search that has begun may already have passed the change. */
	scanner->again = scanner->running;
	scanner->pause_ns = MIN_PAUSE_NS;
	if (!scanner->running)
		scanner->watch.deadline_ns =
			MIN(scanner->watch.deadline_ns, now_ns() + MIN_PAUSE_NS);
}

void scanner_init(struct scanner *scanner, struct loop *loop, const struct sources *sources,
		  void (*found)(struct scanner *scanner, struct inventory *inventory))
{
	*scanner = (struct scanner){ .sources = sources, .found = found };
	loop_add(loop, &scanner->watch, -1, ready);
}

void scanner_done(struct scanner *scanner)
{
	loop_remove(&scanner->watch);
	scan_release(scanner->running);
}
