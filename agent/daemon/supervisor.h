// SPDX-License-Identifier: Apache-2.0
/* systemd integration: readiness notification, the watchdog, and structured logging. */
#pragma once

#include "base/loop.h"

struct supervisor;

/* Logs directly to the journal if stderr is connected to the journal. */
void supervisor_adopt_log(void);

/* Pings systemd's watchdog from the main loop. Returns NULL if the watchdog is off. */
struct supervisor *supervisor_new(struct loop *loop);
void supervisor_free(struct supervisor *supervisor);

/* Passes `state` to sd_notify(). */
void supervisor_notify(const char *state);
/* Tells systemd that the daemon is ready, and why a reload failed if `config_error` is not NULL. */
void supervisor_notify_ready(const char *config_error);
