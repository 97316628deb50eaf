// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/metrics.h"

#include <errno.h>

#include "agent/daemon/metrics_file.h"
#include "agent/daemon/metrics_text.h"
#include "agent/daemon/write_error.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/task.h"
#include "base/text.h"
#include "hal/limits.h"

/* Long enough for the first points to have been drained. */
#define FIRST_WRITE_NS (500 * NS_PER_MS)

struct metrics {
	struct listener listener;
	struct watch timer;
	struct loop *loop;
	struct recorder *recorder;
	const struct rails *rails;
	char *path;
	int64_t period_ns;
	double rate_hz;
	struct task *writing;
	struct metrics_file written;
	/* A reload came during a write, so `written` does not describe our own last page. */
	bool missed_write;
	char *error;
};

struct page {
	char *path;
	struct bytes text;
	struct metrics_file written;
	int error;
};

static void page_run(void *job)
{
	struct page *page = job;

	page->error = metrics_file_write(&page->written, page->path, &page->text);
}

static void note_outcome(struct metrics *metrics, int error)
{
	if (!error) {
		write_error_clear(&metrics->error);
		return;
	}

	AUTO_FREE char *why =
		error == -EEXIST
			? xstrdup("it is a file that this daemon did not write; remove it, or name "
				  "another")
			: output_file_explain(
				  error, "name a file in a folder that the daemon can write to");

	write_error_set(&metrics->error, "cannot write the metrics to %s: %s", metrics->path, why);
}

static void page_done(void *owner, void *job)
{
	struct metrics *metrics = owner;
	const struct page *page = job;

	if (!page->error && page->written.replaced_leftover && !metrics->missed_write)
		log_warning("replaced %s, which was empty or held older metrics", metrics->path);
	note_outcome(metrics, page->error);
	metrics->written = page->written;
	metrics->missed_write = false;
	metrics->writing = NULL;
}

static void page_release(void *job)
{
	struct page *page = job;

	bytes_done(&page->text);
	free(page->path);
	free(page);
}

static void on_timer(struct watch *watch)
{
	static const struct task_ops ops = { page_run, page_done, page_release };
	struct metrics *metrics = CONTAINER_OF(watch, struct metrics, timer);

	watch->deadline_ns = deadline_after(now_ns(), metrics->period_ns);
	if (metrics->writing)
		return;

	struct page *page = xcalloc(1, sizeof(*page));

	*page = (struct page){ xstrdup(metrics->path), metrics_text(metrics->rails),
			       metrics->written };
	metrics->writing = task_start(metrics->loop, &ops, metrics, page);
	if (!metrics->writing)
		note_outcome(metrics, -errno);
}

static int64_t period_of(struct listener *listener, const struct rail *rail)
{
	return rail_period_ns(rail, CONTAINER_OF(listener, struct metrics, listener)->rate_hz,
			      BACKGROUND_RATE_HZ);
}

struct metrics *metrics_new(struct loop *loop, struct recorder *recorder,
			    const struct context *context, double rate_hz)
{
	const struct metrics_config *config = &context->config->metrics;

	if (!config->file)
		return NULL;

	struct metrics *metrics = xcalloc(1, sizeof(*metrics));

	*metrics = (struct metrics){
		.listener.period_of = period_of,
		.loop = loop,
		.recorder = recorder,
		.rails = &context->rails,
		.path = xstrdup(config->file),
		.period_ns = config->period_ns,
		.rate_hz = config->rate_hz ?: rate_hz,
	};
	loop_add(loop, &metrics->timer, -1, on_timer);
	metrics->timer.deadline_ns = now_ns() + FIRST_WRITE_NS;
	recorder_listen(recorder, &metrics->listener);
	return metrics;
}

void metrics_free(struct metrics *metrics, struct metrics *successor)
{
	if (!metrics)
		return;
	recorder_unlisten(metrics->recorder, &metrics->listener);
	loop_remove(&metrics->timer);
	task_abandon(metrics->writing);
	if (successor && text_equal(successor->path, metrics->path)) {
		successor->written = metrics->written;
		successor->missed_write = metrics->writing || metrics->missed_write;
	} else {
		metrics_file_remove(&metrics->written, metrics->path);
	}
	free(metrics->path);
	free(metrics->error);
	free(metrics);
}

const char *metrics_error(const struct metrics *metrics)
{
	return metrics ? metrics->error : NULL;
}
