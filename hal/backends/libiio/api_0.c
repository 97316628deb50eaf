// SPDX-License-Identifier: Apache-2.0
/* api.h for libiio 0.21 and later 0.x. */
#include "hal/backends/libiio/api.h"

#if !HAVE_LIBIIO_1
#include <errno.h>

#include "base/alloc.h"

struct scan_stream {
	const struct iio_device *device;
	struct iio_buffer *buffer;
};

struct iio_context *api_open_context(const char *uri)
{
	/* libiio 0.24 cuts the port off the string that it is given. */
	AUTO_FREE char *scratch = xstrdup(uri);

	return iio_create_context_from_uri(scratch);
}

const char *api_context_attribute(const struct iio_context *context, const char *name)
{
	return iio_context_get_attr_value(context, name);
}

int api_get_version(const struct iio_context *context, unsigned *major, unsigned *minor)
{
	if (context)
		return iio_context_get_version(context, major, minor, NULL);
	iio_library_get_version(major, minor, NULL);
	return 0;
}

const char *api_device_label(const struct iio_device *device)
{
#if HAVE_IIO_DEVICE_GET_LABEL
	return iio_device_get_label(device);
#else
	return NULL;
#endif
}

int api_get_trigger(const struct iio_device *device, const struct iio_device **trigger)
{
	*trigger = NULL;
	return iio_device_get_trigger(device, trigger);
}

const char *api_get_attribute(struct api_attribute *attribute, unsigned index)
{
	const struct iio_channel *channel = attribute->channel;

	attribute->name = channel ? iio_channel_get_attr(channel, index)
				  : iio_device_get_attr(attribute->device, index);
	if (!channel || !attribute->name)
		return attribute->name;
	return iio_channel_attr_get_filename(channel, attribute->name) ?: attribute->name;
}

ssize_t api_read_attribute(const struct api_attribute *attribute, char *text, size_t size)
{
	return attribute->channel
		       ? iio_channel_attr_read(attribute->channel, attribute->name, text, size)
		       : iio_device_attr_read(attribute->device, attribute->name, text, size);
}

ssize_t api_write_attribute(const struct api_attribute *attribute, const char *text)
{
	return attribute->channel
		       ? iio_channel_attr_write(attribute->channel, attribute->name, text)
		       : iio_device_attr_write(attribute->device, attribute->name, text);
}

int api_set_queued_batches(const struct iio_device *device, const char *uri, unsigned batches)
{
	return iio_device_set_kernel_buffers_count(device, batches);
}

struct scan_stream *scan_stream_new(const struct iio_device *device)
{
	struct scan_stream *stream = xcalloc(1, sizeof(*stream));

	stream->device = device;
	for (unsigned i = 0; i < iio_device_get_channels_count(device); i++)
		iio_channel_disable(iio_device_get_channel(device, i));
	return stream;
}

void scan_stream_enable(struct scan_stream *stream, struct iio_channel *channel)
{
	iio_channel_enable(channel);
}

bool scan_stream_is_enabled(const struct scan_stream *stream, const struct iio_channel *channel)
{
	return iio_channel_is_enabled(channel);
}

ssize_t scan_stream_chosen_size(const struct scan_stream *stream)
{
	return iio_device_get_sample_size(stream->device);
}

int scan_stream_open(struct scan_stream *stream, struct scan_stream_setup *setup)
{
	/* An old iiod cannot set this. */
	if (api_set_queued_batches(stream->device, setup->uri, setup->batches))
		setup->batches = LIBIIO_DEFAULT_BATCHES;
	stream->buffer = iio_device_create_buffer(stream->device, setup->batch_scans, false);
	return stream->buffer ? 0 : -errno;
}

ssize_t scan_stream_read(struct scan_stream *stream, const void **batch)
{
	ssize_t size = iio_buffer_refill(stream->buffer);

	*batch = iio_buffer_start(stream->buffer);
	return size;
}

ssize_t scan_stream_step(const struct scan_stream *stream)
{
	return iio_buffer_step(stream->buffer);
}

size_t scan_stream_offset(const struct scan_stream *stream, const struct iio_channel *channel)
{
	return (size_t)((char *)iio_buffer_first(stream->buffer, channel) -
			(char *)iio_buffer_start(stream->buffer));
}

void scan_stream_cancel(struct scan_stream *stream)
{
	iio_buffer_cancel(stream->buffer);
}

void scan_stream_free(struct scan_stream *stream)
{
	if (stream && stream->buffer)
		iio_buffer_destroy(stream->buffer);
	free(stream);
}
#endif
