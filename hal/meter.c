// SPDX-License-Identifier: Apache-2.0
#include "hal/meter.h"

#include "base/alloc.h"
#include "hal/device.h"

void *meter_new(size_t size, const struct meter_ops *ops, const char *backend,
		const struct device *device)
{
	struct meter *meter = xcalloc(1, size);

	meter->ops = ops;
	meter->backend = backend;
	meter->chip = xstrdup(device->chip);
	meter->address = xstrdup(device->address);
	meter->path = xstrdup(device->path);
	meter->bus = xstrdup(device->bus);
	return meter;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	if (meter->ops->done)
		meter->ops->done(meter);
	FOR_EACH(channel, meter->channels, meter->channel_count) {
		free((char *)channel->id);
		free((char *)channel->label);
		free((char *)channel->subsystem);
		free((char *)channel->role);
		free((char *)channel->within);
	}
	free(meter->channels);
	free(meter->chip);
	free(meter->address);
	free(meter->path);
	free(meter->bus);
	free(meter->key);
	free(meter);
}

void meter_add_channel(struct meter *meter, const struct channel *channel)
{
	struct channel copy = *channel;

	copy.id = xstrdup(channel->id);
	copy.label = xstrdup(channel->label);
	copy.subsystem = xstrdup(channel->subsystem);
	copy.role = xstrdup(channel->role);
	copy.within = xstrdup(channel->within);
	APPEND(meter->channels, meter->channel_count) = copy;
}

const char *method_name(enum method method)
{
	static const char *const names[] = {
		[METHOD_COUNTER] = "counter",
		[METHOD_POWER] = "power",
		[METHOD_VOLTAGE_CURRENT] = "voltage_current",
	};

	return names[method];
}
