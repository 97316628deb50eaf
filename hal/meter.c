// SPDX-License-Identifier: Apache-2.0
#include "hal/meter.h"

#include "base/text.h"

void *meter_new(size_t size, const struct meter_ops *ops, const char *backend,
		const struct device *device)
{
	struct meter *meter = xcalloc(1, size);

	meter->ops = ops;
	meter->backend = backend;
	meter->chip = pool_strdup(&meter->pool, device->chip ?: backend);
	meter->address = pool_strdup(&meter->pool, device->address);
	meter->path = pool_strdup(&meter->pool, device->path);
	meter->bus = pool_strdup(&meter->pool, device->bus);
	meter->controls = device->new_controls ? device->new_controls(device) : NULL;
	return meter;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	if (meter->ops->done)
		meter->ops->done(meter);
	controls_free(meter->controls);
	pool_done(&meter->pool);
	free(meter->channels);
	free(meter);
}

const char *meter_strdup(struct meter *meter, const char *text)
{
	return pool_strdup(&meter->pool, text);
}

void meter_add_channel(struct meter *meter, const struct channel *channel)
{
	struct channel copy = *channel;

	copy.id = meter_strdup(meter, channel->id);
	copy.label = channel->label && *channel->label ? meter_strdup(meter, channel->label) : NULL;
	copy.subsystem = meter_strdup(meter, channel->subsystem);
	copy.role = meter_strdup(meter, channel->role);
	copy.measures = meter_strdup(meter, channel->measures);
	copy.within = meter_strdup(meter, channel->within);
	APPEND(meter->channels, meter->channel_count) = copy;
}

bool meter_has_role(const struct meter *meter, const char *role)
{
	FOR_EACH(channel, meter->channels, meter->channel_count)
		if (text_equal(channel->role, role))
			return true;
	return false;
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
