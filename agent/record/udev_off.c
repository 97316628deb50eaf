// SPDX-License-Identifier: Apache-2.0
/* Replaces udev/hotplug.c in a build without libudev. */
#include "agent/record/hotplug.h"

struct hotplug *hotplug_new(struct loop *loop, struct rediscovery *rediscovery)
{
	return NULL;
}

void hotplug_free(struct hotplug *hotplug)
{
}
