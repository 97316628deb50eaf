// SPDX-License-Identifier: Apache-2.0
#include "agent/core/buses.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

static void bus_done(struct bus *bus)
{
	sampler_free(bus->sampler);
	free(bus->name);
}

void buses_done(struct buses *buses)
{
	FOR_EACH(bus, buses->all, buses->count)
		bus_done(bus);
	free(buses->all);
}

static struct sampler *add_bus(struct buses *buses, const char *name)
{
	struct sampler *sampler = sampler_new(buses->wake_fd);

	if (sampler)
		APPEND(buses->all, buses->count) = (struct bus){ xstrdup(name), sampler };
	return sampler;
}

int buses_add(struct buses *buses, struct probe *probe)
{
	const char *name = probe->meter->bus;
	struct sampler *sampler = NULL;

	/* Of those with no name, the older ones were left to stragglers. */
	FOR_EACH(bus, buses->all, buses->count)
		if (name ? text_equal(bus->name, name) : !bus->name)
			sampler = bus->sampler;
	sampler = sampler ?: add_bus(buses, name);
	if (!sampler)
		return -errno;
	sampler_add(sampler, probe);
	return 0;
}

void buses_retire(struct buses *buses, struct probe *probe, struct energy *energies)
{
	FOR_EACH(bus, buses->all, buses->count) {
		if (sampler_holds(bus->sampler, probe)) {
			sampler_retire(bus->sampler, probe, energies);
			return;
		}
	}
}

void buses_set_demands(struct buses *buses, const struct demand *demands)
{
	FOR_EACH(bus, buses->all, buses->count)
		sampler_set_demands(bus->sampler, demands);
}

void buses_await_points(struct buses *buses, int64_t patience_ns)
{
	int64_t deadline_ns = now_ns() + patience_ns;

	FOR_EACH(bus, buses->all, buses->count)
		sampler_await_points(bus->sampler, deadline_ns);
}

static void drop_empty(struct buses *buses)
{
	size_t kept = 0;

	FOR_EACH(bus, buses->all, buses->count) {
		if (sampler_holds(bus->sampler, NULL))
			buses->all[kept++] = *bus;
		else
			bus_done(bus);
	}
	buses->count = kept;
}

void buses_drain(struct buses *buses, point_consumer *consume, void *context)
{
	for (size_t i = 0; i < buses->count; i++) {
		struct sampler *sampler = buses->all[i].sampler;

		/* On a real bus the others would only wait for the wires instead. */
		if (!buses->all[i].name && sampler_has_straggler(sampler)) {
			struct sampler *refuge = add_bus(buses, NULL);

			if (refuge)
				sampler_evacuate(sampler, refuge);
		}
		sampler_announce_stall(sampler);
		sampler_drain(sampler, consume, context);
	}
	drop_empty(buses);
}
