// SPDX-License-Identifier: Apache-2.0
/* What the program knows of the machine: its configuration, its meters and their rails. */
#pragma once

#include "agent/core/rails.h"

struct survey {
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
 * The arguments must outlive the survey. Logs why, if the configuration is bad or a limit is
 * passed. Call survey_done() either way.
 */
int survey_take(struct survey *survey, const struct sources *sources, const char *config_path,
		const char *patterns);
/* Lets flags overrule the configuration, now and after each reload. They must outlive the survey.
 */
void survey_overrule(struct survey *survey, const struct sampling *flags);
void survey_done(struct survey *survey);

/* Takes over the result of a new search, and brings the rails up to date. */
void survey_renew(struct survey *survey, struct inventory *inventory);
/* Reads the configuration again. Gives NULL, or why the old one stays, for the caller to free. */
char *survey_reload(struct survey *survey);

/* Logs, once for each cause, the meters that the user could still have. */
void survey_warn_of_skipped(const struct survey *survey, int priority);
