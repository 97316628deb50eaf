// SPDX-License-Identifier: Apache-2.0
#include "agent/record/hotplug.h"

#include <libudev.h>
#include <string.h>

#include "base/text.h"
#include "hal/backends/backends.h"

enum {
	MAX_SUPPLIES = 64
};

struct monitor {
	struct watch watch;
	struct hotplug *hotplug;
	struct udev_monitor *source;
};

/* Whether a power supply was present at its last event. */
struct supply {
	char *name;
	bool present;
};

struct hotplug {
	struct rediscovery *rediscovery;
	struct udev *udev;
	struct monitor from_udevd, from_kernel;
	struct supply *supplies;
	size_t supply_count;
};

/* A battery sends "change" for every percent, but some also send only that when inserted. */
static bool presence_has_changed(struct hotplug *hotplug, struct udev_device *device)
{
	const char *name = udev_device_get_sysname(device);
	const char *text = udev_device_get_property_value(device, "POWER_SUPPLY_PRESENT")
				   ?: udev_device_get_sysattr_value(device, "present");
	bool present = !text || *text != '0';

	FOR_EACH(supply, hotplug->supplies, hotplug->supply_count) {
		if (!text_equal(supply->name, name))
			continue;

		bool changed = supply->present != present;

		supply->present = present;
		return changed;
	}
	/* Bound the list, since peripherals' batteries can keep appearing under new names. */
	if (hotplug->supply_count == MAX_SUPPLIES)
		while (hotplug->supply_count)
			free(hotplug->supplies[--hotplug->supply_count].name);
	APPEND(hotplug->supplies, hotplug->supply_count) =
		(struct supply){ xstrdup(name), present };
	return true;
}

static void on_event(struct watch *watch)
{
	struct monitor *monitor = CONTAINER_OF(watch, struct monitor, watch);
	struct hotplug *hotplug = monitor->hotplug;
	struct udev_device *device = udev_monitor_receive_device(monitor->source);

	if (!device) {
		/* Events were lost, so anything may have happened. */
		if (errno == ENOBUFS)
			rediscovery_request_now(hotplug->rediscovery);
		return;
	}
	/* For any other device, a change may mean new permissions. */
	if (!text_equal(udev_device_get_subsystem(device), "power_supply") ||
	    presence_has_changed(hotplug, device) ||
	    !text_equal(udev_device_get_action(device), "change"))
		rediscovery_request_now(hotplug->rediscovery);
	udev_device_unref(device);
}

static bool monitor_open(struct monitor *monitor, struct hotplug *hotplug, struct loop *loop,
			 const char *sender)
{
	struct udev_monitor *source = udev_monitor_new_from_netlink(hotplug->udev, sender);

	for (size_t i = 0; source && backend_at(i); i++) {
		/* The subsystem is the second part of "class/hwmon" or "bus/iio/devices". */
		AUTO_FREE char *directory = xstrdup(backend_at(i)->directory);
		char *rest = directory;

		if (strsep(&rest, "/"))
			udev_monitor_filter_add_match_subsystem_devtype(source, strsep(&rest, "/"),
									NULL);
	}
	if (!source || udev_monitor_enable_receiving(source) < 0) {
		udev_monitor_unref(source);
		return false;
	}
	*monitor = (struct monitor){ .hotplug = hotplug, .source = source };
	loop_add(loop, &monitor->watch, udev_monitor_get_fd(source), on_event);
	return true;
}

static void monitor_done(struct monitor *monitor)
{
	if (monitor->source)
		loop_remove(&monitor->watch);
	udev_monitor_unref(monitor->source);
}

struct hotplug *hotplug_new(struct loop *loop, struct rediscovery *rediscovery)
{
	struct hotplug *hotplug = xcalloc(1, sizeof(*hotplug));

	hotplug->rediscovery = rediscovery;
	hotplug->udev = udev_new();
	/* udevd's events are best, since they come after its rules have set permissions. */
	if (!monitor_open(&hotplug->from_udevd, hotplug, loop, "udev")) {
		hotplug_free(hotplug);
		return NULL;
	}
	/* Without udevd that monitor opens but gets no events, so also listen to the kernel. */
	if (access("/run/udev/control", F_OK) < 0)
		monitor_open(&hotplug->from_kernel, hotplug, loop, "kernel");
	return hotplug;
}

void hotplug_free(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	monitor_done(&hotplug->from_udevd);
	monitor_done(&hotplug->from_kernel);
	FOR_EACH(supply, hotplug->supplies, hotplug->supply_count)
		free(supply->name);
	free(hotplug->supplies);
	udev_unref(hotplug->udev);
	free(hotplug);
}
