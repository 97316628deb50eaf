// SPDX-License-Identifier: Apache-2.0
/* Runs the daemon: creates its parts, handles signals, and reloads the configuration. */
#pragma once

#include "agent/daemon/service_state.h"

/* Warns about configured folders that do not exist. */
void service_check(const struct context *context, const struct service_flags *flags);
/* Makes SIGHUP and SIGUSR1 wait for service_run(), since the first search may take seconds. */
void service_defer_signals(void);
/* Runs until SIGINT or SIGTERM. Logs the error if the daemon cannot start. */
int service_run(struct context *context, const struct service_flags *flags);
