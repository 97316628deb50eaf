// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/libiio/link.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/libiio/iiod_query.h"
#include "hal/buffer.h"

/* libiio's own timeout is at least this long. An earlier ETIMEDOUT comes from the remote driver. */
#define LINK_TIMEOUT_NS NS_PER_S
#define BUFFER_OFF_TIMEOUT_NS (500 * NS_PER_MS)
#define BUFFER_OFF_POLL_US 5000

struct remote_attribute {
	struct link *link;
	struct api_attribute iio;
	/* libiio has separate calls for labels and the trigger, and none for buffer/enable. */
	enum {
		PLAIN,
		LABEL,
		TRIGGER,
		ENABLE
	} kind;
};

struct link *link_open(const char *uri)
{
	struct iio_context *context = api_open_context(uri);

	if (!context)
		return NULL;

	struct link *link = xcalloc(1, sizeof(*link));

	link->context = context;
	link->uri = xstrdup(uri);
	link->xml = iiod_query(context, uri, "PRINT");
	link->users = 1;
	return link;
}

void link_release(struct link *link)
{
	if (atomic_fetch_sub(&link->users, 1) > 1)
		return;
	iio_context_destroy(link->context);
	free(link->uri);
	free(link->xml);
	free(link);
}

/* Marks the link as broken after a timeout, since a late reply would be taken for the next one. */
static ssize_t mark_link_broken_if_lost(struct link *link, int64_t start_ns, ssize_t result)
{
	if (result != -EPIPE && result != -ECONNRESET &&
	    (result != -ETIMEDOUT || now_ns() - start_ns < LINK_TIMEOUT_NS))
		return result;
	link->broken = true;
	return -METER_GONE;
}

static ssize_t copy_text(const char *source, char *text, size_t size)
{
	return snprintf(text, size, "%.*s", (int)size - 1, source ?: "");
}

/* With no trigger set the kernel's file is empty, which iiod 0.x calls EIO, and 1.0 ENODEV. */
static int get_trigger(const struct iio_device *device, const struct iio_device **trigger)
{
	int error = api_get_trigger(device, trigger);

	return error == -EIO || error == -ENODEV ? 0 : error;
}

/*
 * Reads buffer/enable, which iiod 0.x returns if asked directly. Otherwise rewrites the clock or
 * trigger with its present value: the kernel refuses that with EBUSY while the buffer is enabled.
 */
static ssize_t read_buffer_enable(const struct remote_attribute *remote, char *text, size_t size)
{
	const struct iio_device *device = remote->iio.device, *trigger;
	AUTO_FREE char *command = xasprintf("READ %s BUFFER enable", iio_device_get_id(device));
	AUTO_FREE char *answer = NULL;
	const struct api_attribute clock = { device, .name = STAMP_CLOCK };
	/* Ask for the trigger first, because that detects a lost connection. */
	ssize_t result = get_trigger(device, &trigger);

	if (result && result != -ENOENT)
		return result;
	answer = iiod_query(remote->link->context, remote->link->uri, command);
	if (answer && *answer)
		return copy_text(answer, text, size);
	if (api_read_attribute(&clock, text, size) > 0)
		result = api_write_attribute(&clock, text);
	else
		result = result ? -BUFFER_MAY_BE_BUSY : iio_device_set_trigger(device, trigger);
	return result < 0 && result != -EBUSY ? result
					      : copy_text(result < 0 ? "1" : "0", text, size);
}

static ssize_t read_from_iiod(const struct remote_attribute *remote, char *text, size_t size)
{
	const struct iio_device *trigger;

	if (remote->kind == PLAIN)
		return api_read_attribute(&remote->iio, text, size);
	if (remote->kind == ENABLE)
		return read_buffer_enable(remote, text, size);
	return get_trigger(remote->iio.device, &trigger)
		       ?: copy_text(trigger ? iio_device_get_name(trigger) : NULL, text, size);
}

static ssize_t read_label(const struct remote_attribute *remote, char *text, size_t size)
{
	const char *xml = remote->link->xml;
	const struct api_attribute *iio = &remote->iio;
	AUTO_FREE char *own = iio->channel ? iiod_find_label(xml, iio->channel) : NULL;
	AUTO_FREE char *of_device = iiod_find_device_label(xml, iio->device);

	return copy_text(own ?: api_device_label(iio->device) ?: of_device, text, size);
}

static ssize_t read_remote_attribute(const struct attribute *attribute, char *text, size_t size)
{
	const struct remote_attribute *remote = attribute->remote;

	if (remote->kind == LABEL)
		return read_label(remote, text, size);
	if (remote->link->broken)
		return -METER_GONE;

	int64_t start_ns = now_ns();
	ssize_t length = mark_link_broken_if_lost(remote->link, start_ns,
						  read_from_iiod(remote, text, size));

	if (length < 0)
		return length;
	length = (ssize_t)strnlen(text, (size_t)length);
	/* libiio drops the last newline, and without it the ODPM parser ignores the last line. */
	if (length && (size_t)length < size)
		text[length++] = '\n';
	return length;
}

static void close_remote_attribute(struct attribute *attribute)
{
	link_release(attribute->remote->link);
	free(attribute->remote);
}

char *link_label_attribute_name(const struct link *link, const struct iio_channel *channel)
{
	AUTO_FREE char *label = iiod_find_label(link->xml, channel);
	const char *name = iio_channel_get_name(channel);

	return label && !iio_channel_is_output(channel)
		       ? xasprintf("in_%s%s%s_label", iio_channel_get_id(channel), name ? "_" : "",
				   name ?: "")
		       : NULL;
}

static int find_label_attribute(const char *name, struct remote_attribute *found)
{
	for (unsigned i = 0; i < iio_device_get_channels_count(found->iio.device); i++) {
		found->kind = LABEL;
		found->iio.channel = iio_device_get_channel(found->iio.device, i);

		AUTO_FREE char *own = link_label_attribute_name(found->link, found->iio.channel);

		if (text_equal(own, name))
			return 0;
	}
	return -ENOENT;
}

static bool find_own_attribute(const char *file, struct api_attribute *found)
{
	const char *each;

	for (unsigned i = 0; (each = api_get_attribute(found, i)); i++)
		if (text_equal(each, file))
			return true;
	return false;
}

/* Finds the attribute of the device, or of any of its channels, that has this file name. */
static bool find_plain_attribute(const char *file, struct api_attribute *found)
{
	for (unsigned i = 0; i < iio_device_get_channels_count(found->device); i++) {
		found->channel = iio_device_get_channel(found->device, i);
		if (find_own_attribute(file, found))
			return true;
	}
	found->channel = NULL;
	return find_own_attribute(file, found);
}

static int find_attribute(const struct controls *controls, const char *name,
			  struct remote_attribute *found)
{
	const struct remote_controls *self = (const struct remote_controls *)controls;

	*found = (struct remote_attribute){ self->link, { self->device } };
	if (text_equal(name, CURRENT_TRIGGER))
		found->kind = TRIGGER;
	else if (text_equal(name, BUFFER_ENABLE))
		found->kind = ENABLE;
	else if (find_plain_attribute(name, &found->iio))
		found->kind = PLAIN;
	else if (text_equal(name, "label"))
		found->kind = LABEL;
	else
		return strstr(name, "_label") ? find_label_attribute(name, found) : -ENOENT;
	return 0;
}

static int open_remote_attribute(const struct controls *controls, const char *name,
				 struct attribute *attribute)
{
	static const struct attribute_ops ops = { read_remote_attribute, close_remote_attribute };
	struct remote_attribute found;
	int error = find_attribute(controls, name, &found);

	if (error)
		return error;
	found.link->users++;
	*attribute = (struct attribute){ .ops = &ops, .remote = xcalloc(1, sizeof(found)) };
	*attribute->remote = found;
	return 0;
}

int link_await_buffer_off(const struct controls *controls)
{
	int64_t deadline_ns = now_ns() + BUFFER_OFF_TIMEOUT_NS;
	char text[SETTING_TEXT_MAX];
	int error;

	while (!(error = controls_read(controls, BUFFER_ENABLE, text, sizeof(text))) &&
	       !text_equal(text, "0")) {
		if (now_ns() > deadline_ns)
			return -EBUSY;
		usleep(BUFFER_OFF_POLL_US);
	}
	return error;
}

/* A client can only switch a buffer off by opening and closing it. */
static int switch_buffer_off(const struct link *link, const struct iio_device *device)
{
	struct scan_stream *stream = scan_stream_new(device);

	for (unsigned i = 0; i < iio_device_get_channels_count(device); i++)
		scan_stream_enable(stream, iio_device_get_channel(device, i));

	int error = scan_stream_open(
		stream, &(struct scan_stream_setup){ .uri = link->uri,
						     .batch_scans = 1,
						     .batches = LIBIIO_DEFAULT_BATCHES });

	scan_stream_free(stream);
	return error;
}

static ssize_t write_to_iiod(const struct remote_attribute *remote, const char *text)
{
	if (remote->kind == ENABLE)
		return switch_buffer_off(remote->link, remote->iio.device);
	if (remote->kind == PLAIN)
		return api_write_attribute(&remote->iio, text);
	return iio_device_set_trigger(remote->iio.device,
				      *text ? iio_context_find_device(remote->link->context, text)
					    : NULL);
}

static int write_remote_attribute(const struct controls *controls, const char *name,
				  const char *text)
{
	struct remote_attribute found;
	int error = find_attribute(controls, name, &found);

	if (error || found.link->broken)
		return error ?: -METER_GONE;

	int64_t start_ns = now_ns();
	ssize_t result =
		mark_link_broken_if_lost(found.link, start_ns, write_to_iiod(&found, text));

	if (result < 0)
		return (int)result;
	return found.kind == ENABLE ? link_await_buffer_off(controls) : 0;
}

static void free_remote_controls(struct controls *controls)
{
	link_release(((struct remote_controls *)controls)->link);
	free(controls);
}

struct controls *link_new_controls(struct link *link, struct iio_device *device)
{
	static const struct controls_ops ops = { open_remote_attribute, write_remote_attribute,
						 free_remote_controls };
	struct remote_controls *self = xcalloc(1, sizeof(*self));

	link->users++;
	*self = (struct remote_controls){ { &ops }, link, device };
	return &self->controls;
}
