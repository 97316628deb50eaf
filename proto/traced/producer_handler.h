// SPDX-License-Identifier: Apache-2.0
/* Callbacks for each instance of a data source. traced gets its answer when they return. */
#pragma once

#include "proto/producer_port.pb-c.h"
#include "proto/write/sink.h"

struct producer_handler {
	/* Returns the instance's state for the other callbacks, or NULL to write nothing. */
	void *(*start)(void *context, const Pf__DataSourceConfig *config, struct sink *sink);
	void (*flush)(void *instance);
	void (*clear_incremental_state)(void *instance);
	/* The last callback, also when the connection ends. The sink is invalid afterwards. */
	void (*stop)(void *instance);
	/* Optional. Called before `stop` if the connection ends while the session continues. */
	void (*leave)(void *instance);
};
