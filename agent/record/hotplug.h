// SPDX-License-Identifier: Apache-2.0
/* Starts a search for meters when udevd or the kernel reports a device change. */
#pragma once

#include "agent/record/rediscovery.h"

struct hotplug;

/* Returns NULL if udev events are unavailable, or the build has no libudev. */
struct hotplug *hotplug_new(struct loop *loop, struct rediscovery *rediscovery);
void hotplug_free(struct hotplug *hotplug);
