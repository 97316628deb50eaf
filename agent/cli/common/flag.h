// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "agent/config/value.h"

/* One option. A row with only `help` is a heading, and an empty row ends the table. */
struct flag {
	const char *name;
	/* The short form, or 0. */
	char letter;
	/*
	 * The name of its value in --help, or NULL if it takes none. Shells complete FILE, PATH,
	 * OUT and ADDRESS as files, DIR as a folder, and GLOB as rails.
	 */
	const char *argument;
	/* Called as parse(text, value). */
	value_parser *parse;
	void *value;
	const char *help;
};
