// SPDX-License-Identifier: Apache-2.0
#include "agent/core/recorder.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "agent/core/gap_log.h"
#include "agent/core/hotplug.h"
#include "agent/core/meters.h"
#include "agent/core/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"

#define MIN_DRAIN_PERIOD_NS (250 * NS_PER_MS)
#define MAX_DRAIN_PERIOD_NS (2 * NS_PER_S)
/* How long the start or end of a stream waits for its points, and how long a healthy meter takes.
 */
#define EDGE_PATIENCE_NS (300 * NS_PER_MS)
#define PROMPT_NS (20 * NS_PER_MS)
/* How seldom a missing meter is searched for at last, and the same if udev should tell of it. */
#define SEARCH_PAUSE_NS (3 * NS_PER_S)
#define IDLE_SEARCH_PAUSE_NS (60 * NS_PER_S)

struct recorder {
	struct survey *survey;
	struct meters meters;
	struct scanner scanner;
	struct hotplug *hotplug;
	struct watch drain;
	struct stream **streams;
	size_t stream_count;
	LIST_HEAD(, listener) listeners;
	/* Something wants a rail, or would want one that came. */
	bool active;
	bool has_set_demands;
	int64_t drain_period_ns;
	struct gap_log gap_log;
	struct loop *loop;
	struct mark_socket marks;
};

static void distribute(void *context, const struct point *points, size_t count)
{
	struct recorder *recorder = context;
	struct listener *listener;

	FOR_EACH(point, points, count) {
		struct rail *rail = recorder->survey->rails.all[point->rail];

		if (gauge_take(&rail->gauge, point))
			gap_log_tell(&recorder->gap_log, rail, point);
	}
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_take(*stream, points, count);
	LIST_FOREACH(listener, &recorder->listeners, link)
		if (listener->take)
			listener->take(listener, points, count);
}

static void want(struct demand *demand, int64_t period_ns)
{
	if (period_ns)
		demand->period_ns = MIN(demand->period_ns ?: NEVER, period_ns);
}

/* `edge` is a stream that starts or ends, or NULL. */
static void update_demands(struct recorder *recorder, const struct stream *edge)
{
	const struct rails *rails = &recorder->survey->rails;
	const struct sampling *sampling = &recorder->survey->config->sampling;
	AUTO_FREE struct demand *demands = xcalloc(rails->count, sizeof(*demands));
	struct listener *listener;
	int64_t drain_ns = MAX_DRAIN_PERIOD_NS;

	FOR_EACH(stream, recorder->streams, recorder->stream_count) {
		drain_ns = MIN(drain_ns, (*stream)->setup.commit_ns / 2);
		FOR_EACH_LANE(lane, *stream) {
			want(&demands[lane->rail->number], lane->period_ns);
			demands[lane->rail->number].point_now |= *stream == edge;
			demands[lane->rail->number].buffered |=
				sampling->buffers && !(*stream)->setup.background;
		}
	}
	recorder->active = recorder->stream_count;
	for (size_t i = 0; i < rails->count; i++) {
		struct rail *rail = rails->all[i];

		LIST_FOREACH(listener, &recorder->listeners, link)
			if (listener->period_of && rail->served)
				want(&demands[i], listener->period_of(listener, rail));
		demands[i].calibration = rail->calibration;
		demands[i].tuning = rail->tuning;
		demands[i].update_ns = rail->update_ns;
		demands[i].jitter = sampling->jitter;
		demands[i].levels = sampling->volts_amps && recorder->stream_count;
		gauge_set_sampled(&rail->gauge, demands[i].period_ns);
		recorder->active |= rail->gauge.sampled;
		drain_ns = MIN(drain_ns, demands[i].period_ns ?: NEVER);
	}
	/* A whole number of the shortest, so that its wake-ups fall together with the samplers'. */
	recorder->drain_period_ns = MAX(drain_ns / MIN_DRAIN_PERIOD_NS, 1) * MIN_DRAIN_PERIOD_NS;
	FOR_EACH(probe, recorder->meters.probes, recorder->meters.probe_count)
		(*probe)->meter->gain = (float)rails->all[(*probe)->taps[0].rail]->calibration.gain;
	buses_set_demands(&recorder->meters.buses, demands);
	recorder->has_set_demands = true;
	recorder->drain.deadline_ns = recorder->active ? now_ns() : NEVER;
}

static void offer_rails(const struct recorder *recorder, struct stream *stream)
{
	FOR_EACH(rail, recorder->survey->rails.all, recorder->survey->rails.count)
		if ((*rail)->present && (*rail)->served)
			stream_offer(stream, *rail);
}

static void search_if_needed(struct recorder *recorder)
{
	const struct survey *survey = recorder->survey;
	bool udev_tells = recorder->hotplug && !survey->sources->iio_uri_count;

	if (survey->inventory->unreachable || meters_are_outdated(&recorder->meters))
		scanner_request(&recorder->scanner, SEARCH_PAUSE_NS);
	/* There may be no udevd to send the events, so even then it looks now and then. */
	FOR_EACH(rail, survey->rails.all, survey->rails.count)
		if ((*rail)->gauge.sampled && meters_lack(&recorder->meters, *rail))
			scanner_request(&recorder->scanner,
					udev_tells ? IDLE_SEARCH_PAUSE_NS : SEARCH_PAUSE_NS);
}

static void pass_events_on(struct recorder *recorder, struct probe *probe)
{
	struct meter_events events;

	sampler_take_events(buses_sampler_of(&recorder->meters.buses, probe), probe, &events);
	meter_events_log(&events, probe, &recorder->survey->rails);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		meter_events_write(&events, probe, *stream);
	warnings_done(&events.warnings);
}

/* It holds for as long as the meter keeps it, so a stream that starts later gets it too. */
static void pass_warning_on(struct recorder *recorder, struct probe *probe)
{
	const char *warning = probe->meter->warning;

	if (!warning)
		return;

	const struct rail *rail = recorder->survey->rails.all[probe->taps[0].rail];
	AUTO_FREE char *text = xasprintf("%s: %s", rail->name, warning);

	if (warning != probe->logged_meter_warning)
		log_warning("%s", text);
	probe->logged_meter_warning = warning;
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		if (stream_lane(*stream, rail->number))
			stream_add_warning(*stream, text);
}

static void drain(struct recorder *recorder)
{
	FOR_EACH(probe, recorder->meters.probes, recorder->meters.probe_count) {
		if ((*probe)->has_events)
			pass_events_on(recorder, *probe);
		pass_warning_on(recorder, *probe);
	}
	meters_reap(&recorder->meters);
	buses_drain(&recorder->meters.buses, distribute, recorder);
}

static void on_drain(struct watch *watch)
{
	struct recorder *recorder = CONTAINER_OF(watch, struct recorder, drain);
	eventfd_t requests;

	eventfd_read(watch->fd, &requests);
	/* This starts the sessions, so an idle daemon too restores what a killed run left. */
	if (!recorder->has_set_demands)
		update_demands(recorder, NULL);
	drain(recorder);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_tend(*stream);
	if (!recorder->active)
		return;
	watch->deadline_ns = deadline_after(now_ns(), recorder->drain_period_ns);
	search_if_needed(recorder);
}

static void take_new_rails(struct recorder *recorder)
{
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		offer_rails(recorder, *stream);
	update_demands(recorder, NULL);
}

static void on_found(struct scanner *scanner, struct inventory *inventory)
{
	struct recorder *recorder = CONTAINER_OF(scanner, struct recorder, scanner);
	struct rails *rails = &recorder->survey->rails;
	struct listener *listener;

	survey_renew(recorder->survey, inventory);

	AUTO_FREE bool *was_present = xcalloc(rails->count, sizeof(*was_present));

	for (size_t i = 0; i < rails->count; i++)
		was_present[i] = rails->all[i]->present;
	meters_update(&recorder->meters, rails, inventory, distribute, recorder);
	take_new_rails(recorder);
	FOR_EACH(rail, rails->all, rails->count) {
		if (!(*rail)->served || (*rail)->present == was_present[(*rail)->number])
			continue;
		log_event(LOG_INFO, (*rail)->present ? "rail_added" : "rail_removed", (*rail)->name,
			  "rail %s %s", (*rail)->name, (*rail)->present ? "came" : "went");
		LIST_FOREACH(listener, &recorder->listeners, link)
			if (listener->rail_came_or_went)
				listener->rail_came_or_went(listener, *rail);
	}
}

struct recorder *recorder_new(struct loop *loop, struct survey *survey)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0) {
		log_error("cannot start sampling: %s", strerror(errno));
		return NULL;
	}

	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->loop = loop;
	recorder->survey = survey;
	recorder->meters.buses.wake_fd = wake_fd;
	recorder->meters.buses.realtime = survey->config->sampling.realtime;
	loop_add(loop, &recorder->drain, wake_fd, on_drain);
	recorder->drain.deadline_ns = 0;
	scanner_init(&recorder->scanner, loop, survey->sources, on_found);
	if (survey->sources->sysfs)
		recorder->hotplug = hotplug_new(loop, &recorder->scanner);
	meters_update(&recorder->meters, &survey->rails, survey->inventory, distribute, recorder);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	hotplug_free(recorder->hotplug);
	scanner_done(&recorder->scanner);
	meters_done(&recorder->meters);
	loop_remove(&recorder->drain);
	close(recorder->drain.fd);
	free(recorder->streams);
	free(recorder);
}

static void on_mark(struct mark_socket *marks, const struct mark *mark)
{
	struct recorder *recorder = CONTAINER_OF(marks, struct recorder, marks);

	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_write_mark(*stream, mark);
}

int recorder_take_marks(struct recorder *recorder, const char *path, mode_t mode)
{
	return mark_socket_init(&recorder->marks, recorder->loop, path, mode, on_mark);
}

static void take_edge_points(struct recorder *recorder, const struct stream *stream,
			     int64_t patience_ns)
{
	update_demands(recorder, stream);
	buses_await_points(&recorder->meters.buses, patience_ns);
	drain(recorder);
}

/* The wait for a slow meter must not count towards the others' energy. */
static void take_first_points(struct recorder *recorder, struct stream *stream)
{
	int64_t start_ns = now_ns();

	FOR_EACH_LANE(lane, stream)
		lane->waiting = true;
	take_edge_points(recorder, stream, EDGE_PATIENCE_NS);
	if (now_ns() - start_ns > PROMPT_NS)
		take_edge_points(recorder, stream, PROMPT_NS);
	FOR_EACH_LANE(lane, stream)
		lane_begin(lane);
}

void recorder_start(struct recorder *recorder, struct stream *stream)
{
	/* What is in the rings is from before its time. */
	drain(recorder);
	mark_socket_drain(&recorder->marks);
	APPEND(recorder->streams, recorder->stream_count) = stream;
	offer_rails(recorder, stream);
	take_first_points(recorder, stream);
	mark_socket_open(&recorder->marks);
	stream_tend(stream);
}

int recorder_flush(struct recorder *recorder, struct stream *stream)
{
	drain(recorder);
	mark_socket_drain(&recorder->marks);
	return stream_flush(stream);
}

int recorder_stop(struct recorder *recorder, struct stream *stream)
{
	mark_socket_drain(&recorder->marks);

	int64_t now = now_ns();

	FOR_EACH_LANE(lane, stream)
		lane->closing_ns = now;
	take_edge_points(recorder, stream, EDGE_PATIENCE_NS);
	FOR_EACH(slot, recorder->streams, recorder->stream_count)
		if (*slot == stream)
			*slot = recorder->streams[--recorder->stream_count];
	update_demands(recorder, NULL);
	if (!recorder->stream_count)
		mark_socket_close(&recorder->marks);
	return stream_finish(stream);
}

size_t recorder_stream_count(const struct recorder *recorder)
{
	return recorder->stream_count;
}

void recorder_listen(struct recorder *recorder, struct listener *listener)
{
	LIST_INSERT_HEAD(&recorder->listeners, listener, link);
	update_demands(recorder, NULL);
}

void recorder_unlisten(struct recorder *recorder, struct listener *listener)
{
	LIST_REMOVE(listener, link);
	update_demands(recorder, NULL);
}

void recorder_announce(struct recorder *recorder, const struct event *event)
{
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		writer_event((*stream)->writer, event);
}

void recorder_reconfigure(struct recorder *recorder)
{
	take_new_rails(recorder);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_describe(*stream);
}

void recorder_search(struct recorder *recorder)
{
	scanner_hurry(&recorder->scanner);
}

bool recorder_hears_hotplug(const struct recorder *recorder)
{
	return recorder->hotplug;
}
