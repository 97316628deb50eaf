// SPDX-License-Identifier: Apache-2.0
#include "agent/core/hotplug.h"

#include <libudev.h>

#include "base/text.h"

struct hotplug {
	struct watch watch;
	struct scanner *scanner;
	struct udev *udev;
	struct udev_monitor *monitor;
};

static void on_event(struct watch *watch)
{
	struct hotplug *hotplug = CONTAINER_OF(watch, struct hotplug, watch);
	struct udev_device *device = udev_monitor_receive_device(hotplug->monitor);

	if (!device) {
		/* Events were lost, so anything may have happened. */
		if (errno == ENOBUFS)
			scanner_hurry(hotplug->scanner);
		return;
	}
	/* A battery "changes" with every percent. For the others it may mean new permissions. */
	if (!text_equal(udev_device_get_action(device), "change") ||
	    !text_equal(udev_device_get_subsystem(device), "power_supply"))
		scanner_hurry(hotplug->scanner);
	udev_device_unref(device);
}

struct hotplug *hotplug_new(struct loop *loop, struct scanner *scanner)
{
	static const char *const subsystems[] = { "hwmon", "iio", "powercap", "power_supply" };
	struct hotplug *hotplug = xcalloc(1, sizeof(*hotplug));

	hotplug->scanner = scanner;
	hotplug->udev = udev_new();
	/* udev's events, not the kernel's, since they come after its rules have set permissions. */
	hotplug->monitor = udev_monitor_new_from_netlink(hotplug->udev, "udev");
	FOR_EACH(subsystem, subsystems, hotplug->monitor ? COUNT_OF(subsystems) : 0)
		udev_monitor_filter_add_match_subsystem_devtype(hotplug->monitor, *subsystem, NULL);
	if (!hotplug->monitor || udev_monitor_enable_receiving(hotplug->monitor) < 0) {
		hotplug_free(hotplug);
		return NULL;
	}
	loop_add(loop, &hotplug->watch, udev_monitor_get_fd(hotplug->monitor), on_event);
	return hotplug;
}

void hotplug_free(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	loop_remove(&hotplug->watch);
	udev_monitor_unref(hotplug->monitor);
	udev_unref(hotplug->udev);
	free(hotplug);
}
