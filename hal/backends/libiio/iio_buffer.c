// SPDX-License-Identifier: Apache-2.0
/* An IIO device's buffer, on this machine or behind an iiod. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/libiio.h"
#include "hal/backends/libiio/iio_setup.h"
#include "hal/settings.h"

/* libiio finds local devices only here, so it cannot follow --sysfs. */
#define LOCAL_DEVICES "/sys/bus/iio/devices/"
/* libiio times out after a second with no batch, so slower meters are polled instead. */
#define MAX_PERIOD_NS (300 * NS_PER_MS)

struct libiio_buffer {
	struct packed_buffer packed;
	/* The libiio context of a local device, while its buffer runs. Otherwise NULL. */
	struct iio_context *own_context;
	struct iio_device *device;
	/* The URI of a remote device's iiod. Otherwise NULL. */
	const char *uri;
	size_t elements_used;
	/* The kernel pads a scan to a multiple of its widest element. */
	size_t widest_element_bytes;
	int64_t scale_expiry_ns;
	/*
	 * `slow_trip_ns`: the last round trip to iiod if it was too slow, else 0.
	 * `planned_trip_ns`: the round-trip time for which batches are sized.
	 */
	int64_t slow_trip_ns, planned_trip_ns;
	bool failed;
	/* Keeps interrupt_fetch() from using `open` while it is being destroyed. */
	pthread_mutex_t lock;
	struct scan_stream *open;
};

static int find_libiio_device(struct libiio_buffer *self)
{
	const struct controls *controls = self->packed.buffer.meter->controls;

	if (!controls->folder) {
		self->device = ((const struct remote_controls *)controls)->device;
		self->uri = ((const struct remote_controls *)controls)->link->uri;
		return 0;
	}
	self->own_context = api_open_context("local:");
	if (!self->own_context)
		return -errno;
	self->device = iio_context_find_device(self->own_context, path_file_name(controls->folder));
	return self->device ? 0 : -METER_GONE;
}

/* Finds an element's channel: power2 for in_power2_raw. */
static struct iio_channel *libiio_channel_of(const struct libiio_buffer *self,
					     const struct element *element)
{
	const char *type = element->term.value + strlen("in_");
	char id[SETTING_TEXT_MAX];

	(void)snprintf(id, sizeof(id), "%.*s", (int)strcspn(type, "_"), type);
	return iio_device_find_channel(self->device, id, false);
}

static struct iio_channel *find_timestamp_channel(const struct libiio_buffer *self)
{
	struct iio_channel *channel = iio_device_find_channel(self->device, "timestamp", false);

	return channel && iio_channel_is_scan_element(channel) ? channel : NULL;
}

static int copy_channel_data_format(struct element *element, const struct iio_channel *channel)
{
	const struct iio_data_format *format = iio_channel_get_data_format(channel);

	element->bytes = format->length / 8;
	element->bits = format->bits;
	element->shift = format->shift;
	element->is_signed = format->is_signed || element->is_really_signed;
	element->is_big_endian = format->is_be;
	return format->length % 8 || format->repeat > 1 || !element_is_decodable(element) ? -EPROTO
											  : 0;
}

static int enable_scan_channel(struct libiio_buffer *self, struct scan_stream *stream,
			       struct element *element, struct iio_channel *channel)
{
	if (!channel)
		return -METER_REWIRED;
	scan_stream_enable(stream, channel);
	/* libiio 0.21 cannot enable a channel that has no number, such as in_power. */
	if (!scan_stream_is_enabled(stream, channel))
		return -EPROTO;
	self->widest_element_bytes =
		MAX(self->widest_element_bytes, iio_channel_get_data_format(channel)->length / 8);
	return copy_channel_data_format(element, channel);
}

static int enable_needed_channels(struct libiio_buffer *self, struct scan_stream *stream)
{
	struct scan_format *format = &self->packed.format;
	int error = 0;

	self->widest_element_bytes = 1;
	FOR_EACH(element, format->elements, self->elements_used)
		error = error
				?: enable_scan_channel(self, stream, element,
						       libiio_channel_of(self, element));
	format->stamp = (struct element){};
	if (self->packed.buffer.run.stamps != STAMPS_NONE)
		error = error
				?: enable_scan_channel(self, stream, &format->stamp,
						       find_timestamp_channel(self));
	return error;
}

static bool read_scale_or_offset(const struct controls *controls, const char *name, double *value)
{
	double number = controls_read_number(controls, name);

	if (!isnan(number))
		*value = number;
	return !name || !isnan(number);
}

/* Reads the attributes, since libiio's own copy of a scale is only a float and is never updated. */
static bool read_scales(struct libiio_buffer *self)
{
	const struct controls *controls = self->packed.buffer.meter->controls;
	bool all_read = true;

	FOR_EACH(element, self->packed.format.elements, self->elements_used)
		all_read &=
			read_scale_or_offset(controls, element->term.offset, &element->offset) &&
			read_scale_or_offset(controls, element->term.scale, &element->scale);
	self->scale_expiry_ns = now_ns() + SCALE_REREAD_NS;
	return all_read;
}

static bool version_counts_padding(unsigned major, unsigned minor)
{
	return major > 0 || minor >= 25;
}

/* Scans are lost if only one of iiod and our libiio counts the padding at a scan's end. */
static bool scan_padding_differs_from_iiod(const struct libiio_buffer *self,
					   const struct scan_stream *stream)
{
	unsigned major, minor, own_major, own_minor;
	size_t size = 0;

	for (unsigned i = 0; i < iio_device_get_channels_count(self->device); i++) {
		const struct iio_channel *channel = iio_device_get_channel(self->device, i);
		size_t bytes = iio_channel_get_data_format(channel)->length / 8;

		if (scan_stream_is_enabled(stream, channel))
			size = roundup(size, bytes) + bytes;
	}
	api_get_version(NULL, &own_major, &own_minor);
	return size % self->widest_element_bytes &&
	       !api_get_version(iio_device_get_context(self->device), &major, &minor) &&
	       version_counts_padding(major, minor) != version_counts_padding(own_major, own_minor);
}

static int open_buffer(struct libiio_buffer *self, struct scan_stream *stream,
		       struct undo_log *undo)
{
	struct buffer_run *run = &self->packed.buffer.run;
	ssize_t counted = scan_stream_chosen_size(stream);

	if (counted <= 0 || scan_padding_differs_from_iiod(self, stream))
		return counted <= 0 ? -EPROTO : -BUFFER_PADDING_DIFFERS;
	buffer_run_choose_batch_size(run, MAX(run->least_round_trip_ns, self->planned_trip_ns));

	/* libiio before 0.25 omits the padding, so request a size that holds whole scans. */
	size_t scan_size = roundup((size_t)counted, self->widest_element_bytes);

	while (run->batch * scan_size % (size_t)counted)
		run->batch++;

	size_t samples = run->batch * scan_size / (size_t)counted;

	if (samples > run->batch && (int64_t)samples * run->period_ns > 2 * MAX_PERIOD_NS)
		return -BUFFER_TOO_SLOW;

	unsigned batches = (unsigned)(run->queue / run->batch);
	struct scan_stream_setup setup = { self->uri ? NULL : self->packed.buffer.meter->controls,
					   self->uri, samples, batches };

	run->opened_ns = now_ns();

	int error = scan_stream_open(stream, &setup);

	/* iiod may have died after it enabled the buffer, and before it replied. */
	if (self->uri && (error == -EPIPE || error == -ECONNRESET))
		undo_log_record_setting(undo, BUFFER_ENABLE, "0");
	if (setup.batches != batches)
		run->queue = run->batch * setup.batches;
	undo_log_reread_buffer_settings(undo);
	pthread_mutex_lock(&self->lock);
	self->open = error ? NULL : stream;
	pthread_mutex_unlock(&self->lock);
	return error;
}

static int start_capture(struct buffer *buffer, const struct buffer_request *request,
			 struct undo_log *undo)
{
	struct libiio_buffer *self = (struct libiio_buffer *)buffer;
	struct buffer_run *run = &buffer->run;
	int error = find_libiio_device(self);

	if (error)
		return error;

	struct iio_setup setup = { buffer->meter->controls, self->device, undo, run };

	*run = (struct buffer_run){ .period_ns = settings_period_ns(buffer->meter) };
	self->elements_used = scan_format_elements_used(&self->packed.format, request);
	self->failed = false;
	self->slow_trip_ns = 0;
	error = iio_setup_check_buffer_unused(&setup)
			?: iio_setup_trigger(&setup, request->trigger);
	if (error)
		return error;
	if (run->period_ns > MAX_PERIOD_NS)
		return -BUFFER_TOO_SLOW;
	if (find_timestamp_channel(self))
		iio_setup_timestamp_clock(&setup);
	else if (!run->period_ns)
		return -BUFFER_NO_TIMING;
	if (!read_scales(self))
		return -EIO;

	struct scan_stream *stream = scan_stream_new(self->device);

	error = enable_needed_channels(self, stream) ?: iio_setup_save_buffer_settings(&setup);
	error = error ?: open_buffer(self, stream, undo);
	if (error)
		scan_stream_free(stream);
	return error;
}

/* Returns true only after two slow round trips in a row, since the queue can absorb one. */
static bool iiod_connection_has_slowed(struct libiio_buffer *self)
{
	struct buffer_run *run = &self->packed.buffer.run;
	int64_t before_ns = self->slow_trip_ns;

	if (self->own_context)
		return false;
	iio_setup_measure_round_trip(
		&(struct iio_setup){ self->packed.buffer.meter->controls, .run = run });
	self->slow_trip_ns = buffer_run_needs_larger_batches(run) ? run->round_trip_ns : 0;
	if (!before_ns || !self->slow_trip_ns)
		return false;
	self->planned_trip_ns = MIN(before_ns, self->slow_trip_ns);
	return true;
}

static ssize_t fetch_scans(struct buffer *buffer, const struct scans *scans)
{
	struct libiio_buffer *self = (struct libiio_buffer *)buffer;
	struct scan_format *format = &self->packed.format;

	if (now_ns() >= self->scale_expiry_ns) {
		read_scales(self);
		if (iiod_connection_has_slowed(self))
			return -BUFFER_OUTPACED;
	}

	const void *batch;
	ssize_t size = scan_stream_read(self->open, &batch);

	self->failed = size <= 0 || scan_stream_step(self->open) <= 0;
	if (self->failed)
		return size < 0 ? size : -EIO;
	format->scan_size =
		roundup((size_t)scan_stream_step(self->open), self->widest_element_bytes);
	FOR_EACH(element, format->elements, self->elements_used)
		element->at = scan_stream_offset(self->open, libiio_channel_of(self, element));
	if (buffer->run.stamps != STAMPS_NONE)
		format->stamp.at = scan_stream_offset(self->open, find_timestamp_channel(self));

	size_t count = MIN((size_t)size / format->scan_size, buffer->run.batch);

	scan_format_decode(format, batch, count, scans);
	return (ssize_t)count;
}

static void interrupt_fetch(struct buffer *buffer)
{
	struct libiio_buffer *self = (struct libiio_buffer *)buffer;

	pthread_mutex_lock(&self->lock);
	if (self->open)
		scan_stream_cancel(self->open);
	pthread_mutex_unlock(&self->lock);
}

static void stop_capture(struct buffer *buffer, struct undo_log *undo)
{
	struct libiio_buffer *self = (struct libiio_buffer *)buffer;
	struct scan_stream *open = self->open;

	/* A dead connection would not answer the close request, so cancel first. */
	if (self->failed)
		interrupt_fetch(buffer);
	pthread_mutex_lock(&self->lock);
	self->open = NULL;
	pthread_mutex_unlock(&self->lock);
	if (open) {
		scan_stream_free(open);
		undo_log_reread_buffer_settings(undo);

		int error = self->own_context ? 0 : link_await_buffer_off(buffer->meter->controls);

		/* An iiod that dies leaves the buffer on. */
		if (error == -METER_GONE)
			undo_log_record_setting(undo, BUFFER_ENABLE, "0");
		else if (!error)
			api_set_queued_batches(self->device, self->uri, LIBIIO_DEFAULT_BATCHES);
	}
	if (self->own_context)
		iio_context_destroy(self->own_context);
	self->own_context = NULL;
}

struct packed_buffer *libiio_buffer_new(struct meter *meter)
{
	static const struct buffer_ops ops = { start_capture, fetch_scans, interrupt_fetch,
					       stop_capture };

	if (meter->controls->folder && !text_after_prefix(meter->controls->folder, LOCAL_DEVICES))
		return NULL;

	struct libiio_buffer *self = buffer_new(sizeof(*self), &ops, meter);

	pthread_mutex_init(&self->lock, NULL);
	return &self->packed;
}
