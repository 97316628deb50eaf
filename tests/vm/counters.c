// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
/*
 * A module for the test VM, since qemu emulates no energy counter: a powercap zone that counts 3 W,
 * and an hwmon device that counts 4 W for root alone and 1 W for everyone.
 */
/* The linters have no kernel headers. */
#ifdef __KERNEL__
#include <linux/hwmon.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/powercap.h>
#include <linux/timekeeping.h>

static struct powercap_control_type *control;
static struct powercap_zone *zone;
static struct platform_device *chip;

static u64 energy_uj(unsigned int watts)
{
	return watts * ktime_to_us(ktime_get_boottime());
}

static int zone_energy(struct powercap_zone *unused, u64 *value)
{
	*value = energy_uj(3);
	return 0;
}

/* The core insists on every operation of a constraint, even for a zone that has none. */
static int get_limit(struct powercap_zone *unused, int id, u64 *value)
{
	return -ENODATA;
}

static int set_limit(struct powercap_zone *unused, int id, u64 value)
{
	return -ENODATA;
}

static const struct powercap_zone_ops zone_ops = { .get_energy_uj = zone_energy };
static const struct powercap_zone_constraint_ops limit_ops = {
	.get_power_limit_uw = get_limit,
	.set_power_limit_uw = set_limit,
	.get_time_window_us = get_limit,
	.set_time_window_us = set_limit,
};

static umode_t chip_mode(const void *data, enum hwmon_sensor_types type, u32 item, int channel)
{
	return channel == 0 ? 0400 : 0444;
}

static int chip_read(struct device *device, enum hwmon_sensor_types type, u32 item, int channel,
		     long *value)
{
	*value = energy_uj(channel == 0 ? 4 : 1);
	return 0;
}

static const struct hwmon_ops chip_ops = { .is_visible = chip_mode, .read = chip_read };
static const struct hwmon_channel_info *channels[] = {
	HWMON_CHANNEL_INFO(energy, HWMON_E_INPUT, HWMON_E_INPUT),
	NULL,
};
static const struct hwmon_chip_info chip_info = { .ops = &chip_ops, .info = channels };

/* It has no exit and does not unwind: it lasts until the VM ends. */
static int __init counters_init(void)
{
	control = powercap_register_control_type(NULL, "counters", NULL);
	if (IS_ERR(control))
		return PTR_ERR(control);
	zone = powercap_register_zone(NULL, control, "zone", NULL, &zone_ops, 0, &limit_ops);
	if (IS_ERR(zone))
		return PTR_ERR(zone);
	chip = platform_device_register_simple("counters", PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(chip))
		return PTR_ERR(chip);
	return PTR_ERR_OR_ZERO(
		hwmon_device_register_with_info(&chip->dev, "counters", NULL, &chip_info, NULL));
}

module_init(counters_init);
MODULE_LICENSE("GPL");
#endif
