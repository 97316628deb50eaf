// SPDX-License-Identifier: Apache-2.0
/* What systemd expects of a service: readiness, a watchdog, and a journal with fields. */
#pragma once

#include "base/loop.h"

struct supervisor;

/* Sends the log to the journal, if that is where stderr goes. */
void supervisor_adopt_log(void);

/* Keeps the watchdog content for as long as the loop runs. NULL if there is none. */
struct supervisor *supervisor_new(struct loop *loop);
void supervisor_free(struct supervisor *supervisor);

/* As for sd_notify(). */
void supervisor_tell(const char *state);
/* `config_error` may be NULL. */
void supervisor_tell_ready(const char *config_error);
