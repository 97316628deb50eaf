// SPDX-License-Identifier: Apache-2.0
/* Parses INI text according to a table of sections. */
#pragma once

#include "agent/config/setting.h"

/* A table ends with a NULL name. */
struct section {
	const char *name;
	const struct setting *settings;
	/*
	 * For a section that may repeat, as in [rail NAME]: adds one to the root, and returns the
	 * struct that its settings go into. If this is NULL, they go into the root itself.
	 */
	void *(*add)(void *root, const char *argument, int line);
	/* How often it may repeat, and the error message if there are more. */
	size_t max_count;
	const char *too_many;
	/*
	 * Optional. Takes every key of the section, in place of `settings`. `raw` is the value as
	 * it was written, with any quotes and comment. Returns NULL, or a message on the heap.
	 */
	char *(*set)(void *target, const char *key, const char *value, const char *raw);
};

/* Modifies the text. Returns NULL, or "PATH:LINE: message", which the caller frees. */
char *config_text_parse(const struct section *sections, void *root, const char *path, char *text);
