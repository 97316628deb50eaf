// SPDX-License-Identifier: Apache-2.0
#include "agent/record/recorder.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "agent/marks/log_limit.h"
#include "agent/record/hotplug.h"
#include "agent/record/meter_events.h"
#include "agent/record/meters.h"
#include "agent/record/suspend_watch.h"
#include "base/clock.h"
#include "base/log.h"
#include "hal/backends/search.h"

/* How long a stream's start or end waits for samples, and how long a fast meter takes. */
#define SAMPLE_TIMEOUT_NS (300 * NS_PER_MS)
#define FAST_METER_NS (20 * NS_PER_MS)
/* How long a stream's start, flush or end may take to read the marks that are in rings. */
#define MARKS_TIMEOUT_NS (3 * NS_PER_S)
/* The longest interval between searches for a missing meter, without udev and with it. */
#define SEARCH_INTERVAL_NS (3 * NS_PER_S)
#define UDEV_SEARCH_INTERVAL_NS (60 * NS_PER_S)

struct recorder {
	struct context *context;
	struct meters meters;
	struct rediscovery rediscovery;
	struct hotplug *hotplug;
	struct watch drain;
	struct stream **streams;
	size_t stream_count;
	struct listeners listeners;
	/* There is a stream, or at least one rail is being sampled. */
	bool active;
	bool has_set_requests;
	/* The latest search left out a named meter, because its device was still held. */
	bool awaits_closing;
	int64_t drain_period_ns;
	struct log_limit gap_log_limit;
	struct suspend_watch suspend_watch;
	struct loop *loop;
	struct mark_socket marks;
};

/* The log is rate-limited, but the trace has every gap. `point` is the gap's first point. */
static void log_gap(struct recorder *recorder, const struct rail *rail, const struct point *point)
{
	bool has_errno = point->gap == GAP_READ_ERROR && point->error;
	const char *explanation = point->gap == GAP_OVERRUN && !rail->can_be_polled
					  ? "lost samples; give it a USB port of its own, or "
					    "lighten this machine's load"
					  : gap_explanation(point->gap);

	if (point->gap != GAP_SUSPEND &&
	    log_limit_allows(&recorder->gap_log_limit, (uint64_t)rail->number << 32 | point->gap))
		log_event(LOG_WARNING, "gap", rail->name, "%s (%s) %s%s%s", rail->name,
			  rail->device, explanation, has_errno ? ": " : "",
			  has_errno ? strerror(point->error) : "");
}

static void distribute_points(void *data, const struct point *points, size_t count)
{
	struct recorder *recorder = data;
	struct listener *listener;

	FOR_EACH(point, points, count) {
		struct rail *rail = recorder->context->rails.all[point->rail];

		if (rail_status_update(&rail->status, point))
			log_gap(recorder, rail, point);
	}
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_add_points(*stream, points, count);
	LIST_FOREACH(listener, &recorder->listeners, link)
		if (listener->take)
			listener->take(listener, points, count);
}

/* Passes the wanted rates to the samplers. `sample_now_for` is a stream that starts or ends. */
static void update_requests(struct recorder *recorder, const struct stream *sample_now_for)
{
	struct consumers consumers = { recorder->streams, recorder->stream_count,
				       &recorder->listeners };

	recorder->drain_period_ns =
		requests_update(&recorder->meters, recorder->context, &consumers, sample_now_for);
	recorder->active = recorder->stream_count;
	FOR_EACH(rail, recorder->context->rails.all, recorder->context->rails.count)
		recorder->active |= (*rail)->status.sampled;
	recorder->has_set_requests = true;
	recorder->drain.deadline_ns = recorder->active ? now_ns() : NEVER;
}

static void add_rails_to_streams(const struct recorder *recorder, struct stream *stream)
{
	FOR_EACH(rail, recorder->context->rails.all, recorder->context->rails.count)
		if ((*rail)->present && (*rail)->selected)
			stream_add_if_chosen(stream, *rail);
}

static void search_for_missing_meters(struct recorder *recorder)
{
	const struct context *context = recorder->context;
	bool has_udev = recorder->hotplug && !context->sources.iio_uri_count;

	if (context->inventory->unreachable || meters_are_outdated(&recorder->meters))
		rediscovery_request(&recorder->rediscovery, SEARCH_INTERVAL_NS);
	/* Even with udev, search occasionally, since udevd may not be running. */
	FOR_EACH(rail, context->rails.all, context->rails.count)
		if ((*rail)->selected && (*rail)->status.sampled &&
		    meters_lack_meter_of_rail(&recorder->meters, *rail))
			rediscovery_request(&recorder->rediscovery,
					    has_udev ? UDEV_SEARCH_INTERVAL_NS
						     : SEARCH_INTERVAL_NS);
}

static void forward_meter_events(struct recorder *recorder, struct active_meter *active_meter)
{
	struct meter_events events;

	sampler_take_events(active_meter->sampler, active_meter, &events);
	meter_events_log(&events, active_meter, &recorder->context->rails);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		meter_events_write(&events, active_meter, *stream);
	meter_events_done(&events);
}

/* A meter's warning persists, so streams that start later also get it. */
static void forward_warning(struct recorder *recorder, struct active_meter *active_meter)
{
	const char *warning = active_meter->meter->warning;

	if (!warning)
		return;

	const struct rail *rail = recorder->context->rails.all[active_meter->pollers[0].rail];
	AUTO_FREE char *text = xasprintf("%s: %s", rail->name, warning);

	if (warning != active_meter->logged_meter_warning)
		log_warning("%s", text);
	active_meter->logged_meter_warning = warning;
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		if (stream_find_rail(*stream, rail->number))
			stream_add_warning(*stream, text);
}

static void check_for_suspend(struct recorder *recorder, bool ending)
{
	struct suspend_watch_input input = { recorder->context, &recorder->meters,
					     recorder->streams, recorder->stream_count,
					     buses_take_awake_time(&recorder->meters.buses) };

	suspend_watch_check(&recorder->suspend_watch, &input, ending);
}

void recorder_drain(struct recorder *recorder)
{
	FOR_EACH(active_meter, recorder->meters.active_meters,
		 recorder->meters.active_meter_count) {
		if ((*active_meter)->has_events)
			forward_meter_events(recorder, *active_meter);
		forward_warning(recorder, *active_meter);
	}
	meters_free_retired(&recorder->meters);
	buses_drain(&recorder->meters.buses, distribute_points, recorder);
	check_for_suspend(recorder, false);
}

static void on_drain(struct watch *watch)
{
	struct recorder *recorder = CONTAINER_OF(watch, struct recorder, drain);
	eventfd_t requests;

	eventfd_read(watch->fd, &requests);
	/*
	 * This opens the meters, so even an idle daemon restores settings that a killed run left.
	 */
	if (!recorder->has_set_requests)
		update_requests(recorder, NULL);
	recorder_drain(recorder);
	mark_socket_poll_senders(&recorder->marks);
	if (!recorder->active)
		return;
	watch->deadline_ns = next_multiple_of_period(now_ns(), recorder->drain_period_ns);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_write_periodic_events(*stream, watch->deadline_ns);
	search_for_missing_meters(recorder);
}

static void update_rails(struct recorder *recorder)
{
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		add_rails_to_streams(recorder, *stream);
	update_requests(recorder, NULL);
}

/* A serial port, an instrument or a command cannot be opened twice, as a file in sysfs can. */
static struct sources sources_without_open_meters(struct rediscovery *rediscovery)
{
	struct recorder *recorder = CONTAINER_OF(rediscovery, struct recorder, rediscovery);
	const struct sources *all = &recorder->context->sources;
	struct sources sources = sources_without_named_meters(all);

	FOR_EACH(active_meter, recorder->meters.active_meters, recorder->meters.active_meter_count)
		if (context_meter_was_dropped(recorder->context, (*active_meter)->meter))
			(*active_meter)->outdated = true;
	recorder->awaits_closing = false;
	FOR_EACH(named, all->named, all->named_count) {
		if (meters_is_open(&recorder->meters, named))
			continue;
		if (meters_is_closing(&recorder->meters, named))
			recorder->awaits_closing = true;
		else
			sources_add_named(&sources, named);
	}
	return sources;
}

static void on_search_done(struct rediscovery *rediscovery, struct inventory *inventory)
{
	struct recorder *recorder = CONTAINER_OF(rediscovery, struct recorder, rediscovery);
	struct rails *rails = &recorder->context->rails;
	struct listener *listener;

	context_set_inventory(recorder->context, inventory);
	if (recorder->awaits_closing)
		rediscovery_request(rediscovery, SEARCH_INTERVAL_NS);

	AUTO_FREE bool *was_present = xcalloc(rails->count, sizeof(*was_present));

	for (size_t i = 0; i < rails->count; i++)
		was_present[i] = rails->all[i]->present;
	meters_update(&recorder->meters, rails, inventory, distribute_points, recorder);
	update_rails(recorder);
	FOR_EACH(rail, rails->all, rails->count) {
		if (!(*rail)->selected || (*rail)->present == was_present[(*rail)->number])
			continue;
		log_event(LOG_INFO, (*rail)->present ? "rail_added" : "rail_removed", (*rail)->name,
			  "rail %s %s", (*rail)->name, (*rail)->present ? "came" : "went");
		LIST_FOREACH(listener, &recorder->listeners, link)
			if (listener->presence_changed)
				listener->presence_changed(listener, *rail);
	}
}

struct recorder *recorder_new(struct loop *loop, struct context *context)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0) {
		log_error("cannot start sampling: %s", strerror(errno));
		return NULL;
	}

	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->loop = loop;
	recorder->context = context;
	recorder->meters.buses =
		(struct buses){ loop, wake_fd, context->config->sampling.realtime };
	loop_add(loop, &recorder->drain, wake_fd, on_drain);
	recorder->drain.deadline_ns = 0;
	rediscovery_init(&recorder->rediscovery, loop, sources_without_open_meters, on_search_done);
	if (context->sources.sysfs)
		recorder->hotplug = hotplug_new(loop, &recorder->rediscovery);
	meters_update(&recorder->meters, &context->rails, context->inventory, distribute_points,
		      recorder);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	hotplug_free(recorder->hotplug);
	rediscovery_done(&recorder->rediscovery);
	meters_done(&recorder->meters);
	suspend_watch_done(&recorder->suspend_watch);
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

static bool has_room_for_mark(struct mark_socket *marks)
{
	struct recorder *recorder = CONTAINER_OF(marks, struct recorder, marks);

	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		if (stream_wants_marks_held(*stream))
			return false;
	return true;
}

int recorder_configure_mark_socket(struct recorder *recorder, const char *path, mode_t mode)
{
	recorder->marks =
		(struct mark_socket){ recorder->loop, path, mode, on_mark, has_room_for_mark };
	return mark_socket_test_bind(&recorder->marks);
}

/* Reads the marks that mark_socket_drain() found, and meanwhile keeps the samplers' rings empty. */
static void read_mark_rings(struct recorder *recorder, int64_t timeout_ns)
{
	int64_t deadline_ns = now_ns() + timeout_ns, next_ns;

	while ((next_ns = mark_socket_read_rings(&recorder->marks)) < deadline_ns) {
		struct timespec next = timespec_from_ns(next_ns);

		clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &next, NULL);
		recorder_drain(recorder);
	}
}

static void sample_now(struct recorder *recorder, const struct stream *stream, int64_t timeout_ns)
{
	update_requests(recorder, stream);

	int64_t deadline_ns = now_ns() + timeout_ns;

	while (!buses_await_points(&recorder->meters.buses, deadline_ns))
		recorder_drain(recorder);
	recorder_drain(recorder);
}

/* After waiting for a slow meter, sample again, so that all rails start at the same time. */
static void sample_first_points(struct recorder *recorder, struct stream *stream)
{
	int64_t start_ns = now_ns();

	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail->waiting = true;
	sample_now(recorder, stream, SAMPLE_TIMEOUT_NS);
	if (now_ns() - start_ns > FAST_METER_NS)
		sample_now(recorder, stream, FAST_METER_NS);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_begin(stream_rail);
	stream->began_ns = now_ns();
}

static bool has_rail_that_cannot_be_polled(const struct stream *stream)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (!rail_from_spec(stream_rail->spec)->can_be_polled)
			return true;
	return false;
}

/* A program's next row may be seconds away, so each rail starts with its own first point. */
static void start_rails_separately(struct recorder *recorder, struct stream *stream)
{
	int64_t deadline_ns = now_ns() + SAMPLE_TIMEOUT_NS;

	stream->began_ns = now_ns();
	mark_socket_open(&recorder->marks);
	update_requests(recorder, stream);
	/* Keep only the newest of the points that were read at the old rate. */
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail->waiting = true;
	recorder_drain(recorder);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_begin(stream_rail);
	while (!buses_await_points(&recorder->meters.buses, deadline_ns) && now_ns() < deadline_ns)
		recorder_drain(recorder);
}

void recorder_start(struct recorder *recorder, struct stream *stream)
{
	/* Drain first, since the queued points predate this stream. */
	recorder_drain(recorder);
	mark_socket_drain(&recorder->marks);
	read_mark_rings(recorder, MARKS_TIMEOUT_NS);
	APPEND(recorder->streams, recorder->stream_count) = stream;
	stream->metadata = recorder->context->metadata;
	add_rails_to_streams(recorder, stream);
	if (stream->setup.has_begun && has_rail_that_cannot_be_polled(stream))
		start_rails_separately(recorder, stream);
	else
		sample_first_points(recorder, stream);
	mark_socket_open(&recorder->marks);
	stream_write_periodic_events(stream, now_ns());
}

int recorder_flush(struct recorder *recorder, struct stream *stream)
{
	recorder_drain(recorder);
	mark_socket_drain(&recorder->marks);
	read_mark_rings(recorder, MARKS_TIMEOUT_NS);
	return stream_flush(stream);
}

int recorder_stop(struct recorder *recorder, struct stream *stream)
{
	mark_socket_drain(&recorder->marks);

	int64_t now = now_ns();

	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail->closing_ns = now;
	sample_now(recorder, stream, SAMPLE_TIMEOUT_NS);
	/* After the last points, so that the stream does not measure this work. */
	read_mark_rings(recorder, stream->setup.last_marks_timeout_ns ?: MARKS_TIMEOUT_NS);
	stream->lost_marks += mark_socket_count_unread(&recorder->marks);
	check_for_suspend(recorder, true);
	FOR_EACH(slot, recorder->streams, recorder->stream_count)
		if (*slot == stream)
			*slot = recorder->streams[--recorder->stream_count];
	update_requests(recorder, NULL);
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
	update_requests(recorder, NULL);
}

void recorder_unlisten(struct recorder *recorder, struct listener *listener)
{
	LIST_REMOVE(listener, link);
	update_requests(recorder, NULL);
}

void recorder_write_event(struct recorder *recorder, const struct event *event)
{
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		writer_write_event((*stream)->writer, event);
}

void recorder_reconfigure(struct recorder *recorder)
{
	if (recorder->context->sources.sysfs && !recorder->hotplug)
		recorder->hotplug = hotplug_new(recorder->loop, &recorder->rediscovery);
	update_rails(recorder);
	FOR_EACH(stream, recorder->streams, recorder->stream_count)
		stream_write_descriptions(*stream);
}

void recorder_search(struct recorder *recorder)
{
	rediscovery_request_now(&recorder->rediscovery);
}

bool recorder_has_hotplug(const struct recorder *recorder)
{
	return recorder->hotplug;
}
