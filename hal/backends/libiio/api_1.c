// SPDX-License-Identifier: Apache-2.0
/* api.h for libiio 1.x. */
#include "hal/backends/libiio/api.h"

#if HAVE_LIBIIO_1
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "hal/backends/libiio/iiod_query.h"
#include "hal/buffer.h"

/* libiio, or iiod 1.x, fills the blocks that are enqueued while we work on another. */
#define MAX_BLOCKS 8

struct scan_stream {
	const struct iio_device *device;
	struct iio_channels_mask *mask;
	struct iio_buffer_stream *buffer;
	struct iio_block *blocks[MAX_BLOCKS];
	size_t block_count, next;
	/* The block of the last batch, which is not enqueued. */
	struct iio_block *held;
	bool started;
	atomic_bool cancelled;
};

struct iio_context *api_open_context(const char *uri)
{
	/* We report errors ourselves. A local buffer times out after a second, as in 0.x. */
	struct iio_context_params params = {
		.log_level = LEVEL_NOLOG,
		.timeout_ms = strcmp(uri, "local:") == 0 ? 1000 : IIO_TIMEOUT_BACKEND,
	};
	/* libiio starts threads, which must not take the signals that stop a recording. */
	sigset_t before = thread_block_signals();
	struct iio_context *context = iio_create_context(&params, uri);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = -iio_err(context);
	return errno ? NULL : context;
}

const char *api_context_attribute(const struct iio_context *context, const char *name)
{
	const struct iio_attr *attribute = iio_context_find_attr(context, name);

	return attribute ? iio_attr_get_static_value(attribute) : NULL;
}

int api_get_version(const struct iio_context *context, unsigned *major, unsigned *minor)
{
	*major = iio_context_get_version_major(context);
	*minor = iio_context_get_version_minor(context);
	return 0;
}

const char *api_device_label(const struct iio_device *device)
{
	return iio_device_get_label(device);
}

int api_get_trigger(const struct iio_device *device, const struct iio_device **trigger)
{
	const struct iio_device *found = iio_device_get_trigger(device);

	*trigger = iio_err(found) ? NULL : found;
	return iio_err(found);
}

const char *api_get_attribute(struct api_attribute *attribute, unsigned index)
{
	const struct iio_attr *found = attribute->channel
					       ? iio_channel_get_attr(attribute->channel, index)
					       : iio_device_get_attr(attribute->device, index);

	attribute->name = found ? iio_attr_get_name(found) : NULL;
	return found ? iio_attr_get_filename(found) : NULL;
}

static const struct iio_attr *find_attribute(const struct api_attribute *attribute)
{
	return attribute->channel ? iio_channel_find_attr(attribute->channel, attribute->name)
				  : iio_device_find_attr(attribute->device, attribute->name);
}

ssize_t api_read_attribute(const struct api_attribute *attribute, char *text, size_t size)
{
	const struct iio_attr *found = find_attribute(attribute);

	return found ? iio_attr_read_raw(found, text, size) : -ENOENT;
}

ssize_t api_write_attribute(const struct api_attribute *attribute, const char *text)
{
	const struct iio_attr *found = find_attribute(attribute);

	return found ? iio_attr_write_string(found, text) : -ENOENT;
}

static bool is_behind_iiod_0(const struct iio_device *device)
{
	return iio_context_get_version_major(iio_device_get_context(device)) == 0;
}

/* libiio 1.x has no call for it. */
int api_set_queued_batches(const struct iio_device *device, const char *uri, unsigned batches)
{
	AUTO_FREE char *command =
		xasprintf("SET %s BUFFERS_COUNT %u", iio_device_get_id(device), batches);
	AUTO_FREE char *answer = is_behind_iiod_0(device)
					 ? iiod_query(iio_device_get_context(device), uri, command)
					 : NULL;

	return answer ? 0 : -EOPNOTSUPP;
}

struct scan_stream *scan_stream_new(const struct iio_device *device)
{
	struct scan_stream *stream = xcalloc(1, sizeof(*stream));

	stream->device = device;
	stream->mask = iio_create_channels_mask(MAX(iio_device_get_channels_count(device), 1));
	if (!stream->mask)
		abort();
	return stream;
}

void scan_stream_enable(struct scan_stream *stream, struct iio_channel *channel)
{
	iio_channel_enable(channel, stream->mask);
}

bool scan_stream_is_enabled(const struct scan_stream *stream, const struct iio_channel *channel)
{
	return iio_channel_is_enabled(channel, stream->mask);
}

ssize_t scan_stream_chosen_size(const struct scan_stream *stream)
{
	return iio_device_get_sample_size(stream->device, stream->mask);
}

static int open_input_buffer(struct scan_stream *stream)
{
	for (unsigned i = 0; i < iio_device_get_buffers_count(stream->device); i++) {
		struct iio_buffer *buffer = iio_device_get_buffer(stream->device, i);

		if (iio_buffer_is_output(buffer))
			continue;

		struct iio_buffer_stream *open = iio_buffer_open(buffer, stream->mask);

		stream->buffer = iio_err(open) ? NULL : open;
		return iio_err(open);
	}
	return -ENOENT;
}

static int create_blocks(struct scan_stream *stream, size_t count, size_t scans)
{
	size_t size = scans * (size_t)scan_stream_step(stream);

	while (stream->block_count < count) {
		struct iio_block *block = iio_buffer_stream_create_block(stream->buffer, size);

		if (iio_err(block))
			return iio_err(block);
		stream->blocks[stream->block_count++] = block;
	}
	return 0;
}

/* libiio makes the kernel's queue only one batch long, so any delay would lose scans. */
static int lengthen_local_queue(const struct scan_stream_setup *setup)
{
	AUTO_FREE char *length = xasprintf("%zu", setup->batch_scans * setup->batches);

	return controls_write(setup->local, BUFFER_ENABLE, "0")
		       ?: controls_write(setup->local, "buffer/length", length)
				  ?: controls_write(setup->local, BUFFER_ENABLE, "1");
}

int scan_stream_open(struct scan_stream *stream, struct scan_stream_setup *setup)
{
	bool old_iiod = is_behind_iiod_0(stream->device);

	if (!setup->local && api_set_queued_batches(stream->device, setup->uri, setup->batches))
		setup->batches = old_iiod ? LIBIIO_DEFAULT_BATCHES : MAX_BLOCKS;

	/* iiod 0.x can change the layout at any batch, and libiio knows only that of the newest. */
	int error = open_input_buffer(stream)
			    ?: create_blocks(stream, old_iiod ? 1 : MAX_BLOCKS, setup->batch_scans)
				       ?: iio_buffer_stream_start(stream->buffer);

	stream->started = !error;
	if (!error && setup->local)
		error = lengthen_local_queue(setup);
	return error;
}

ssize_t scan_stream_read(struct scan_stream *stream, const void **batch)
{
	int error = stream->cancelled ? -EBADF : 0;

	FOR_EACH(block, stream->blocks, stream->block_count)
		if (!error && (!stream->held || *block == stream->held))
			error = iio_block_enqueue(*block, 0, false);
	stream->held = stream->blocks[stream->next++ % stream->block_count];
	error = error ?: iio_block_dequeue(stream->held, false);
	*batch = iio_block_start(stream->held);
	return error ?: (char *)iio_block_end(stream->held) - (char *)*batch;
}

ssize_t scan_stream_step(const struct scan_stream *stream)
{
	return iio_device_get_sample_size(stream->device,
					  iio_buffer_stream_get_channels_mask(stream->buffer));
}

size_t scan_stream_offset(const struct scan_stream *stream, const struct iio_channel *channel)
{
	return (size_t)((char *)iio_block_first(stream->held, channel) -
			(char *)iio_block_start(stream->held));
}

void scan_stream_cancel(struct scan_stream *stream)
{
	stream->cancelled = true;
	iio_buffer_stream_cancel(stream->buffer);
}

void scan_stream_free(struct scan_stream *stream)
{
	if (!stream)
		return;
	/* Otherwise stopping waits until a read of the disabled buffer has timed out. */
	if (stream->started && stream->block_count > 1)
		iio_buffer_stream_cancel(stream->buffer);
	if (stream->started)
		iio_buffer_stream_stop(stream->buffer);
	if (stream->buffer)
		iio_buffer_stream_cancel(stream->buffer);
	FOR_EACH(block, stream->blocks, stream->block_count)
		iio_block_destroy(*block);
	if (stream->buffer)
		iio_buffer_close(stream->buffer);
	iio_channels_mask_destroy(stream->mask);
	free(stream);
}
#endif
