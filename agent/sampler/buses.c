// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/buses.h"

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

/* The sampler that polls the active meter's bus. */
static struct sampler *home_of(struct buses *buses, const struct active_meter *active_meter)
{
	const char *name = active_meter->meter->bus;
	struct sampler *sampler = NULL;

	/* Of those with no name, the older ones were left to stragglers. */
	FOR_EACH(bus, buses->all, buses->count)
		if (!bus->for_capture && (name ? text_equal(bus->name, name) : !bus->name))
			sampler = bus->sampler;
	return sampler ?: add_bus(buses, name, false);
}

int buses_add(struct buses *buses, struct active_meter *active_meter)
{
	struct sampler *sampler = home_of(buses, active_meter);

	if (!sampler)
		return -errno;
	sampler_add(sampler, active_meter);
	return 0;
}

struct sampler *buses_sampler_of(const struct buses *buses, const struct active_meter *active_meter)
{
	FOR_EACH(bus, buses->all, buses->count)
		if (sampler_holds(bus->sampler, active_meter))
			return bus->sampler;
	abort();
}

/* One that hangs in a read cannot move, and it and those behind it stay polled. */
static void move_capturers_out(struct buses *buses, struct sampler *home,
			       const struct rail_request *requests)
{
	for (struct active_meter *active_meter, *last = NULL;
	     (active_meter = sampler_find_capturer(home, requests)) && active_meter != last;
	     last = active_meter) {
		struct sampler *own = add_bus(buses, NULL, true);

		if (own)
			sampler_hand_over(home, active_meter, own);
	}
}

static void move_capturer_home(struct buses *buses, struct sampler *own)
{
	struct active_meter *active_meter = sampler_finished_capture(own);
	struct sampler *home = active_meter ? home_of(buses, active_meter) : NULL;

	if (home)
		sampler_hand_over(own, active_meter, home);
}

void buses_set_requests(struct buses *buses, const struct rail_request *requests)
{
	for (size_t i = 0; i < buses->count; i++) {
		struct sampler *sampler = buses->all[i].sampler;

		if (!buses->all[i].for_capture)
			move_capturers_out(buses, sampler, requests);
		sampler_set_requests(sampler, requests);
	}
}

void buses_await_points(struct buses *buses, int64_t timeout_ns)
{
	int64_t deadline_ns = now_ns() + timeout_ns;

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
