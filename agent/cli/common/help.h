// SPDX-License-Identifier: Apache-2.0
/* Prints a command's --help and --usage, as wide as $COLUMNS or else 80 columns. */
#pragma once

#include <stddef.h>

#include "agent/cli/common/flag.h"

/* --help and --usage themselves, which are the last of the flags. */
#define HELP_FLAG_COUNT 2

struct help {
	/* These are as in struct command. `title` is "railtrace COMMAND". */
	const char *title, *usage, *description;
	/* The options and their headings. */
	const struct flag *flags;
	size_t flag_count;
};

void help_print(const struct help *help);
void help_print_usage(const struct help *help);
