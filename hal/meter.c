// SPDX-License-Identifier: Apache-2.0
#include "hal/meter.h"

#include "base/alloc.h"
#include "hal/buffer.h"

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
	meter->controls = device->new_controls ? device->new_controls(device) : NULL;
	return meter;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	if (meter->ops->done)
		meter->ops->done(meter);
	buffer_free(meter->buffer);
	controls_free(meter->controls);
	FOR_EACH(text, meter->texts, meter->text_count)
		free(*text);
	free(meter->texts);
	free(meter->channels);
	free(meter->chip);
	free(meter->address);
	free(meter->path);
	free(meter->bus);
	free(meter->key);
	free(meter);
}

const char *meter_keep(struct meter *meter, const char *text)
{
	return text ? APPEND(meter->texts, meter->text_count) = xstrdup(text) : NULL;
}

void meter_add_channel(struct meter *meter, const struct channel *channel)
{
	struct channel copy = *channel;

	copy.id = meter_keep(meter, channel->id);
	copy.label = meter_keep(meter, channel->label);
	copy.subsystem = meter_keep(meter, channel->subsystem);
	copy.role = meter_keep(meter, channel->role);
	copy.measures = meter_keep(meter, channel->measures);
	copy.within = meter_keep(meter, channel->within);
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

const char *scope_name(enum scope scope)
{
	static const char *const names[] = {
		[SCOPE_UNKNOWN] = "unknown",	 [SCOPE_BOARD] = "board",
		[SCOPE_COMPONENT] = "component", [SCOPE_SUPPLY] = "supply",
		[SCOPE_SYSTEM] = "system",
	};

	return names[scope];
}
