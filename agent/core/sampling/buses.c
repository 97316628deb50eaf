// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/buses.h"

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

static struct sampler *add_bus(struct buses *buses, const char *name, bool for_capture)
{
	struct sampler *sampler = sampler_new(
		&(struct sampler_setup){ buses->wake_fd, buses->realtime, for_capture });

	if (sampler)
		APPEND(buses->all, buses->count) =
			(struct bus){ xstrdup(name), sampler, for_capture };
	return sampler;
}

/* The sampler that polls the probe's bus. */
static struct sampler *home_of(struct buses *buses, const struct probe *probe)
{
	const char *name = probe->meter->bus;
	struct sampler *sampler = NULL;

	/* Of those with no name, the older ones were left to stragglers. */
	FOR_EACH(bus, buses->all, buses->count)
		if (!bus->for_capture && (name ? text_equal(bus->name, name) : !bus->name))
			sampler = bus->sampler;
	return sampler ?: add_bus(buses, name, false);
}

int buses_add(struct buses *buses, struct probe *probe)
{
	struct sampler *sampler = home_of(buses, probe);

	if (!sampler)
		return -errno;
	sampler_add(sampler, probe);
	return 0;
}

struct sampler *buses_sampler_of(const struct buses *buses, const struct probe *probe)
{
	FOR_EACH(bus, buses->all, buses->count)
		if (sampler_holds(bus->sampler, probe))
			return bus->sampler;
	abort();
}

/* One that hangs in a read cannot move, and it and those behind it stay polled. */
static void move_capturers_out(struct buses *buses, struct sampler *home,
			       const struct demand *demands)
{
	for (struct probe *probe, *last = NULL;
	     (probe = sampler_find_capturer(home, demands)) && probe != last; last = probe) {
		struct sampler *own = add_bus(buses, NULL, true);

		if (own)
			sampler_hand_over(home, probe, own);
	}
}

static void move_capturer_home(struct buses *buses, struct sampler *own)
{
	struct probe *probe = sampler_finished_capture(own);
	struct sampler *home = probe ? home_of(buses, probe) : NULL;

	if (home)
		sampler_hand_over(own, probe, home);
}

void buses_set_demands(struct buses *buses, const struct demand *demands)
{
	for (size_t i = 0; i < buses->count; i++) {
		struct sampler *sampler = buses->all[i].sampler;

		if (!buses->all[i].for_capture)
			move_capturers_out(buses, sampler, demands);
		sampler_set_demands(sampler, demands);
	}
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
			struct sampler *refuge = add_bus(buses, NULL, false);

			if (refuge)
				sampler_evacuate(sampler, refuge);
		}
		sampler_announce_stall(sampler);
		sampler_drain(sampler, consume, context);
		if (buses->all[i].for_capture)
			move_capturer_home(buses, sampler);
	}
	drop_empty(buses);
}
