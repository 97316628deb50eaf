// SPDX-License-Identifier: Apache-2.0
/* The daemon: owns every part, and passes signals and the configuration on to them. */
#pragma once

#include "agent/daemon/service_state.h"

/* Warns of folders that the daemon would miss if it started now. */
void service_check(const struct context *context, const struct service_flags *flags);
/* Runs until SIGINT or SIGTERM. Logs why if it cannot start. */
int service_run(struct context *context, const struct service_flags *flags);
