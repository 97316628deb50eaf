// SPDX-License-Identifier: Apache-2.0
/* One connection to traced, as a Perfetto producer. The caller polls its descriptor. */
#pragma once

#include <stdbool.h>

#include "proto/traced/address.h"
#include "proto/traced/producer_handler.h"

struct producer;

struct producer_setup {
	const struct address *address;
	/* The names to register. The list ends with NULL, and must outlive the producer. */
	const char *const *data_sources;
	const struct producer_handler *handler;
	void *context;
};

int producer_connect(const struct producer_setup *setup, struct producer **ret);
/* Stops every instance, and delivers their last data if traced still listens. */
void producer_free(struct producer *producer);

int producer_fd(const struct producer *producer);
/* The poll events to wait for. */
short producer_poll_events(const struct producer *producer);
/* Call when the descriptor is ready. After an error, call only producer_free(). */
int producer_process_messages(struct producer *producer);
bool producer_is_registered(const struct producer *producer);
/* Fires the trigger in the sessions whose trigger_config has that name. */
void producer_fire_trigger(struct producer *producer, const char *name);
