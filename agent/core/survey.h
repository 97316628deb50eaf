// SPDX-License-Identifier: Apache-2.0
/* The first look at the machine, which every command that reads meters starts with. */
#pragma once

#include "agent/core/rails.h"

struct survey {
	const struct sources *sources;
	struct config *config;
	struct inventory *inventory;
	struct rails rails;
	/* The patterns of the flag, else of the configuration, else NULL. */
	const char *chosen;
	size_t chosen_count;
	/* What of the configuration could not be applied, or NULL. */
	char *rule_problem;
};

/*
 * The sources and `chosen` must outlive the survey. Logs why, if the configuration is bad or
 * a limit is passed. Call survey_done() either way.
 */
int survey_take(struct survey *survey, const struct sources *sources, const char *config_path,
		const char *chosen);
void survey_done(struct survey *survey);
/* Takes over the result of a new search, and brings the rails up to date. */
void survey_renew(struct survey *survey, struct inventory *inventory);

/* Logs, once for each cause, the meters that the user could still have. */
void survey_warn_of_skipped(const struct survey *survey, int priority);
