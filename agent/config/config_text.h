// SPDX-License-Identifier: Apache-2.0
/* Reads INI text into a configuration, by the table of sections that config.c has. */
#pragma once

#include "agent/config/config.h"
#include "agent/config/setting.h"

enum {
	SECTION_COUNT = 8
};

struct section {
	const char *name;
	const struct setting *settings;
	/* For a section that may come many times, each with a word after its name. */
	void *(*add)(struct config *config, const char *argument, int line);
};

extern const struct section config_sections[SECTION_COUNT];

/* Cuts the text up. Gives NULL, or a message with file and line for the caller to free. */
char *config_text_parse(struct config *config, char *text);
