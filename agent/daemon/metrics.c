// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/metrics.h"

#include <errno.h>

#include "agent/daemon/file_writer.h"
#include "agent/daemon/metrics_file.h"
#include "agent/daemon/metrics_text.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "hal/limits.h"

/* The delay before the first write: long enough for the first samples to arrive. */
#define FIRST_WRITE_NS (500 * NS_PER_MS)

struct metrics {
	struct listener listener;
	struct watch timer;
	struct recorder *recorder;
	const struct rails *rails;
	char *path;
	int64_t period_ns;
	double rate_hz;
	struct file_writer writer;
	struct metrics_file written;
	/* A reload happened during a write, so `written` does not describe our latest file. */
	bool missed_write;
};

struct metrics_job {
	struct write_job job;
	struct metrics_file written;
};

static int write_metrics(struct write_job *job)
{
	return metrics_file_write(&((struct metrics_job *)job)->written, job->path, &job->data);
}

static void set_or_clear_write_error(struct metrics *metrics, int error)
{
	if (!error) {
		file_writer_clear_error(&metrics->writer);
		return;
	}

	AUTO_FREE char *why =
		error == -EEXIST
			? xstrdup("it is a file that this daemon did not write; remove it, or name "
				  "another")
			: output_file_explain_error(
				  error, "name a file in a folder that the daemon can write to");

	file_writer_set_error(&metrics->writer, "cannot write the metrics to %s: %s", metrics->path,
			      why);
}

static void on_write_finished(struct file_writer *writer, const struct write_job *job)
{
	struct metrics *metrics = CONTAINER_OF(writer, struct metrics, writer);

	metrics->written = ((const struct metrics_job *)job)->written;
	if (!job->error && metrics->written.replaced_leftover && !metrics->missed_write)
		log_warning("replaced %s, which was empty or held older metrics", metrics->path);
	set_or_clear_write_error(metrics, job->error);
	metrics->missed_write = false;
}

static void start_periodic_write(struct watch *watch)
{
	struct metrics *metrics = CONTAINER_OF(watch, struct metrics, timer);

	watch->deadline_ns = next_multiple_of_period(now_ns(), metrics->period_ns);
	if (metrics->writer.task)
		return;

	struct metrics_job *next = xcalloc(1, sizeof(*next));

	recorder_drain(metrics->recorder);
	next->job = (struct write_job){ write_metrics, metrics_text(metrics->rails), -1,
					.path = xstrdup(metrics->path) };
	next->written = metrics->written;

	int error = file_writer_start(&metrics->writer, &next->job);

	if (error)
		set_or_clear_write_error(metrics, error);
}

static int64_t sampling_period_for_rail(struct listener *listener, const struct rail *rail)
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
		.listener.period_of = sampling_period_for_rail,
		.writer = { loop, on_write_finished },
		.recorder = recorder,
		.rails = &context->rails,
		.path = xstrdup(config->file),
		.period_ns = config->period_ns,
		.rate_hz = config->rate_hz ?: rate_hz,
	};
	loop_add(loop, &metrics->timer, -1, start_periodic_write);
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
	if (successor && text_equal(successor->path, metrics->path)) {
		successor->written = metrics->written;
		successor->missed_write = metrics->writer.task || metrics->missed_write;
	} else {
		metrics_file_remove(&metrics->written, metrics->path);
	}
	free(metrics->path);
	file_writer_done(&metrics->writer);
	free(metrics);
}

const char *metrics_error(const struct metrics *metrics)
{
	return metrics ? metrics->writer.error : NULL;
}
