// SPDX-License-Identifier: Apache-2.0
/*
 * How a command describes itself. Its --help is built from this, and the man page and the shell
 * completions are built from --help.
 */
#pragma once

#include "agent/cli/common/flag.h"
#include "base/alloc.h"

enum {
	EXIT_USAGE = 2
};

/* flag_set_true sets a bool to true. flag_store_text stores the text itself in a `const char *`. */
value_parser flag_set_true, flag_store_text;

/* Entries for the option tables of several commands. */
#define FLAG_JSON(value)                                                          \
	{                                                                         \
		"json", 0, NULL, flag_set_true, value, "Print the result as JSON" \
	}
#define FLAG_TRACE_OUTPUT(value)                                                      \
	{                                                                             \
		"output", 'o', "FILE", flag_store_text, value,                        \
			"Write the trace to FILE, or to standard output if FILE is -" \
	}
#define FLAG_RAILS(value)                                                     \
	{                                                                     \
		"rails", 0, "GLOB[,GLOB...]", flag_store_text, value,         \
			"Use only the rails that match; !GLOB excludes rails" \
	}

/* Options that are defined outside a command's own file. */
struct flag_group {
	const struct flag *flags;
	/* Optional. Called once all options are parsed. */
	void (*finish)(void);
};

struct command {
	const char *name;
	/* One line, for `railtrace --help`. */
	const char *summary;
	/* The positional arguments for --help, one form per line, or NULL if there are none. */
	const char *usage;
	/* Text after a \v is printed below the options. */
	const char *description;
	/* The command's own options, and a shared group of options. Either may be NULL. */
	const struct flag *flags;
	const struct flag_group *group;
	/*
	 * If set, the arguments are a command line that must follow "--", or this error is shown.
	 */
	const char *missing_dashes_error;
	/* Optional. Gets each argument as soon as the options before it have been parsed. */
	void (*on_argument)(const char *text);
	/* `arguments` ends with NULL, and holds no options. Returns the exit status. */
	int (*run)(char **arguments, size_t count);
};

/* Parses the options and runs the command. argv[0] is its name. Returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);
/* Prints the message and a pointer to --help, and exits with EXIT_USAGE. */
__attribute__((noreturn)) void usage_error(const char *format, ...) PRINTF(1, 2);
