// SPDX-License-Identifier: Apache-2.0
/* The calls that differ between libiio 0.x and 1.x, which api_0.c and api_1.c implement. */
#pragma once

#if HAVE_LIBIIO_1
#include <iio/iio.h>
#else
#include <iio.h>
#endif

#include "hal/controls.h"

/* Opens the context at the URI. On failure, returns NULL and sets errno. */
struct iio_context *api_open_context(const char *uri);
const char *api_context_attribute(const struct iio_context *context, const char *name);
/* Sets the version of a context's iiod, or of our own libiio if `context` is NULL. */
int api_get_version(const struct iio_context *context, unsigned *major, unsigned *minor);
/* Returns NULL if the device has no label, or this libiio does not know it. */
const char *api_device_label(const struct iio_device *device);
int api_get_trigger(const struct iio_device *device, const struct iio_device **trigger);

/* An attribute of a channel, or of the device if `channel` is NULL. */
struct api_attribute {
	const struct iio_device *device;
	const struct iio_channel *channel;
	const char *name;
};

/* Sets `name` to that of the attribute with this index, and returns its file's name or NULL. */
const char *api_get_attribute(struct api_attribute *attribute, unsigned index);
ssize_t api_read_attribute(const struct api_attribute *attribute, char *text, size_t size);
ssize_t api_write_attribute(const struct api_attribute *attribute, const char *text);

/* How many batches iiod 0.x queues unless it is told otherwise. */
#define LIBIIO_DEFAULT_BATCHES 4

/* A choice of a device's channels, and then its buffer with those channels. */
struct scan_stream;

struct scan_stream_setup {
	/* The local device's files, or NULL and the URI of its iiod. */
	const struct controls *local;
	const char *uri;
	size_t batch_scans;
	/* How many batches the kernel should queue. Opening lowers it if it cannot be set. */
	unsigned batches;
};

struct scan_stream *scan_stream_new(const struct iio_device *device);
void scan_stream_enable(struct scan_stream *stream, struct iio_channel *channel);
bool scan_stream_is_enabled(const struct scan_stream *stream, const struct iio_channel *channel);
/* Returns the size of a scan of the chosen channels, as libiio counts it. */
ssize_t scan_stream_chosen_size(const struct scan_stream *stream);
int scan_stream_open(struct scan_stream *stream, struct scan_stream_setup *setup);
/* Waits for a batch, which lasts until the next call. Returns its size, or a negative errno. */
ssize_t scan_stream_read(struct scan_stream *stream, const void **batch);
/* These describe the last batch. Its layout changes when iiod's other clients enable channels. */
ssize_t scan_stream_step(const struct scan_stream *stream);
size_t scan_stream_offset(const struct scan_stream *stream, const struct iio_channel *channel);
/* Makes an open stream's reads fail. Any thread may call it. */
void scan_stream_cancel(struct scan_stream *stream);
/* Closes the buffer, if it is open. Accepts NULL. */
void scan_stream_free(struct scan_stream *stream);
/* Tells the iiod 0.x at the URI how many batches to queue from now on. */
int api_set_queued_batches(const struct iio_device *device, const char *uri, unsigned batches);
