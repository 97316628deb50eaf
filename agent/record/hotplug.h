// SPDX-License-Identifier: Apache-2.0
/* Hurries a rediscovery when udevd or the kernel says that a meter may have come or gone. */
#pragma once

#include "agent/record/rediscovery.h"

struct hotplug;

/* NULL if udev cannot be listened to, or is not in this build. */
struct hotplug *hotplug_new(struct loop *loop, struct rediscovery *rediscovery);
void hotplug_free(struct hotplug *hotplug);
