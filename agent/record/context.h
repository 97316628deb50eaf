// SPDX-License-Identifier: Apache-2.0
/* What the program knows of the machine: its configuration, its meters and their rails. */
#pragma once

#include "agent/record/rails.h"

struct context {
	const struct sources *sources;
	/* From flags, or NULL. */
	const char *config_path, *patterns;
	const struct sampling *sampling;
	struct config *config;
	struct inventory *inventory;
	struct rails rails;
	size_t served_count;
	/* What of the configuration could not be applied, or NULL. */
	char *rule_problem;
};

/*
 * The arguments must outlive the context. Logs why, if the configuration is bad or a limit is
 * passed. Call context_done() either way.
 */
int context_load(struct context *context, const struct sources *sources, const char *config_path,
		 const char *patterns);
/* Lets flags overrule the configuration, now and after each reload. They must outlive the context.
 */
void context_overrule(struct context *context, const struct sampling *flags);
void context_done(struct context *context);

/* Takes over the result of a new search, and brings the rails up to date. */
void context_renew(struct context *context, struct inventory *inventory);
/* Reads the configuration again. Gives NULL, or why the old one stays, for the caller to free. */
char *context_reload(struct context *context);

/* Logs, once for each cause, the meters that the user could still have. */
void context_warn_of_skipped(const struct context *context, int priority);
