// SPDX-License-Identifier: Apache-2.0
/* The Perfetto data source: stays connected to traced, and runs a stream for each session. */
#pragma once

#include "agent/daemon/session.h"

struct data_source;

/* `socket` is from the command line and overrides the configuration. It may be NULL. */
struct data_source *data_source_new(struct loop *loop, const struct session_setup *sessions,
				    const char *socket);
/* Flushes and ends the stream of every session. */
void data_source_free(struct data_source *source);

/* Reconnects if the connection's settings have changed. That ends all sessions. */
void data_source_reconfigure(struct data_source *source);
void data_source_fire_trigger(struct data_source *source, const char *name);
bool data_source_is_connected(const struct data_source *source);
/* Returns the address of the latest connection attempt, or NULL before the first. */
const char *data_source_address(const struct data_source *source);
