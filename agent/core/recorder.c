// SPDX-License-Identifier: Apache-2.0
#include "agent/core/recorder.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "agent/core/meters.h"
#include "agent/core/rail_rules.h"
#include "agent/core/scanner.h"
#include "base/clock.h"
#include "base/log.h"

#define DRAIN_PERIOD_NS (250 * NS_PER_MS)
/* A flapping meter must not flood the log. The trace has every gap. */
#define GAP_LOG_WINDOW_NS (60 * NS_PER_S)
#define GAP_LOG_LIMIT 8

struct recorder {
	struct survey *survey;
	struct meters meters;
	struct scanner scanner;
	struct watch drain;
	struct stream **streams;
	size_t stream_count;

	int64_t gap_window_end_ns;
	struct point logged_gaps[GAP_LOG_LIMIT];
	size_t logged_gap_count;
};

static void log_gap(struct recorder *recorder, const struct point *point)
{
	if (point->gap == GAP_SUSPEND || !recorder->stream_count)
		return;
	if (now_ns() >= recorder->gap_window_end_ns) {
		recorder->gap_window_end_ns = now_ns() + GAP_LOG_WINDOW_NS;
		recorder->logged_gap_count = 0;
	}
	FOR_EACH(logged, recorder->logged_gaps, recorder->logged_gap_count)
		if (logged->rail == point->rail && logged->gap == point->gap)
			return;
	if (recorder->logged_gap_count == GAP_LOG_LIMIT)
		return;
	recorder->logged_gaps[recorder->logged_gap_count++] = *point;

	const struct rail *rail = recorder->survey->rails.all[point->rail];
	bool has_errno = point->gap == GAP_READ_ERROR && point->error;

	log_warning("%s (%s) %s%s%s", rail->name, rail->device, gap_explanation(point->gap),
		    has_errno ? ": " : "", has_errno ? strerror(point->error) : "");
}

static void distribute(void *context, const struct point *points, size_t count)
{
	struct recorder *recorder = context;

	/* Other gaps have a notice before them, which names the cause. */
	FOR_EACH(point, points, count)
		if (point->flags & POINT_NOTICE || point->gap == GAP_RESET)
			log_gap(recorder, point);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_take(*stream, points, count);
}

/* `edge` is a stream that starts or ends, or NULL. */
static void update_demands(struct recorder *recorder, const struct stream *edge)
{
	const struct rails *rails = &recorder->survey->rails;
	AUTO_FREE struct demand *demands = xcalloc(rails->count, sizeof(*demands));

	for (size_t i = 0; i < rails->count; i++)
		demands[i].calibration = rails->all[i]->calibration;
	FOR_EACH(stream, recorder->streams, recorder->stream_count) {
		FOR_EACH_LANE(lane, *stream) {
			struct demand *demand = &demands[lane->rail->number];

			demand->period_ns = MIN(demand->period_ns ?: NEVER, lane->period_ns);
			demand->point_now |= *stream == edge;
		}
	}
	buses_set_demands(&recorder->meters.buses, demands);
}

static void offer_rails(const struct recorder *recorder, struct stream *stream)
{
	const struct survey *survey = recorder->survey;

	FOR_EACH(rail, survey->rails.all, survey->rails.count)
		if ((*rail)->present && rail_is_chosen(*rail, survey->chosen))
			stream_offer(stream, *rail);
}

static bool needs_search(const struct recorder *recorder)
{
	const struct survey *survey = recorder->survey;

	FOR_EACH(rail, survey->rails.all, survey->rails.count)
		if (meters_lack(&recorder->meters, *rail) && rail_is_chosen(*rail, survey->chosen))
			return true;
	return survey->inventory->unreachable || meters_are_outdated(&recorder->meters);
}

static void drain(struct recorder *recorder)
{
	buses_drain(&recorder->meters.buses, distribute, recorder);
}

static void on_drain(struct watch *watch)
{
	struct recorder *recorder = CONTAINER_OF(watch, struct recorder, drain);
	eventfd_t requests;

	eventfd_read(watch->fd, &requests);
	drain(recorder);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_tend(*stream);
	if (!recorder->stream_count)
		return;
	watch->deadline_ns = deadline_after(now_ns(), DRAIN_PERIOD_NS);
	if (needs_search(recorder))
		scanner_request(&recorder->scanner);
}

static void on_found(struct scanner *scanner, struct inventory *inventory)
{
	struct recorder *recorder = CONTAINER_OF(scanner, struct recorder, scanner);
	struct survey *survey = recorder->survey;

	survey_renew(survey, inventory);
	meters_update(&recorder->meters, &survey->rails, inventory, distribute, recorder);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		offer_rails(recorder, *stream);
	update_demands(recorder, NULL);
}

struct recorder *recorder_new(struct loop *loop, struct survey *survey)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0) {
		log_error("cannot start sampling: %s", strerror(errno));
		return NULL;
	}

	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->survey = survey;
	recorder->meters.buses.wake_fd = wake_fd;
	loop_add(loop, &recorder->drain, wake_fd, on_drain);
	scanner_init(&recorder->scanner, loop, survey->sources, on_found);
	meters_update(&recorder->meters, &survey->rails, survey->inventory, distribute, recorder);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	scanner_done(&recorder->scanner);
	meters_done(&recorder->meters);
	loop_remove(&recorder->drain);
	close(recorder->drain.fd);
	free(recorder->streams);
	free(recorder);
}

static void take_edge_points(struct recorder *recorder, const struct stream *stream)
{
	update_demands(recorder, stream);
	buses_await_points(&recorder->meters.buses);
	drain(recorder);
}

void recorder_start(struct recorder *recorder, struct stream *stream)
{
	/* What is in the rings is from before its time. */
	drain(recorder);
	APPEND(recorder->streams, recorder->stream_count) = stream;
	offer_rails(recorder, stream);
	take_edge_points(recorder, stream);
	stream_tend(stream);
	recorder->drain.deadline_ns = now_ns();
}

int recorder_flush(struct recorder *recorder, struct stream *stream)
{
	drain(recorder);
	return stream_flush(stream);
}

int recorder_stop(struct recorder *recorder, struct stream *stream)
{
	take_edge_points(recorder, stream);
	FOR_EACH(slot, recorder->streams, recorder->stream_count)
		if (*slot == stream)
			*slot = recorder->streams[--recorder->stream_count];
	update_demands(recorder, NULL);
	if (!recorder->stream_count)
		recorder->drain.deadline_ns = NEVER;
	return stream_finish(stream);
}

size_t recorder_stream_count(const struct recorder *recorder)
{
	return recorder->stream_count;
}
