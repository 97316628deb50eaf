// SPDX-License-Identifier: Apache-2.0
/* The configuration, and the meters and rails that were found on this machine. */
#pragma once

#include "agent/record/rails.h"
#include "proto/metadata.h"

struct context {
	/* The sources that the command line gives. */
	const struct sources *given;
	/* From the command line, or NULL. */
	const char *config_path, *patterns;
	const struct sampling *sampling;
	struct config *config;
	/* The given sources, with the configuration's meters. */
	struct sources sources;
	struct inventory *inventory;
	struct rails rails;
	size_t selected_count;
	/* A message about the first configuration rule that could not be applied, or NULL. */
	char *rule_problem;
	/* What every stream stores about the measurement, or NULL. The caller sets it. */
	const struct metadata *metadata;
};

/*
 * Loads the configuration and searches for meters. Logs an error if the configuration is bad or
 * there are too many rails. The arguments must outlive the context. Call context_done() even on
 * failure.
 */
int context_load(struct context *context, const struct sources *sources, const char *config_path,
		 const char *patterns);
/* Overrides the configuration, now and after each reload. `flags` must outlive the context. */
void context_override(struct context *context, const struct sampling *flags);
void context_done(struct context *context);

/* Takes ownership of the result of a new search for meters, and updates the rails. */
void context_set_inventory(struct context *context, struct inventory *inventory);
/* Returns NULL on success. Otherwise keeps the old configuration, and returns a message to free. */
char *context_reload(struct context *context);

/* Whether the meter is a named one that a reload has removed or changed. */
bool context_meter_was_dropped(const struct context *context, const struct meter *meter);

/* Logs the skipped meters that the user could make usable, with one message for each cause. */
void context_warn_of_skipped(const struct context *context, int priority);
