// SPDX-License-Identifier: Apache-2.0
/* Each backend's way in. Only discovery calls these. */
#pragma once

#include "hal/inventory.h"
#include "hal/sysfs/sysfs.h"

device_visitor hwmon_visit;
device_visitor iio_visit;
device_visitor odpm_visit;
device_visitor power_supply_visit;
/* Sets `plugged_in`, which power_supply_visit() needs for the batteries. */
device_visitor power_supply_note_charger;

void powercap_discover(struct inventory *inventory, const char *root);
void remote_discover(struct inventory *inventory, const char *uri);
void sim_discover(struct inventory *inventory);
void sim_buffer_discover(struct inventory *inventory, double rate_hz);

/* A buffer with no recipes yet, or NULL if libiio cannot reach the meter. */
struct buffer *libiio_buffer_new(struct meter *meter);

/* Makes a Jetson's input rail the parent of its other rails, which may be on other chips. */
void jetson_link_rails(struct inventory *inventory);
