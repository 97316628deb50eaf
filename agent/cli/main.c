// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "agent/cli/common/command.h"
#include "agent/config/setting.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

/* All commands, in the order of --help. To add one, define NAME_command in NAME.c and list it. */
/* clang-format off */
#define COMMANDS(ROW) \
	ROW(list) \
	ROW(top) \
	ROW(record) \
	ROW(stat) \
	ROW(compare) \
	ROW(check) \
	ROW(mark) \
	ROW(report) \
	ROW(export) \
	ROW(dump) \
	ROW(verify) \
	ROW(merge) \
	ROW(import) \
	ROW(daemon) \
	ROW(status) \
	ROW(snapshot)
/* clang-format on */

/* The address of a weak symbol is NULL if the build leaves its file out. */
#define DECLARATION(name) extern __attribute__((weak)) const struct command name##_command;
#define ADDRESS(name) &name##_command,
#define NAME(name) #name,

COMMANDS(DECLARATION)
static const struct command *const commands[] = { COMMANDS(ADDRESS) };
static const char *const names[] = { COMMANDS(NAME) };

static void print_help(FILE *out)
{
	fputs("Usage: railtrace COMMAND [OPTION...]\n"
	      "Record what each power rail consumes, as a Perfetto trace.\n\n",
	      out);
	FOR_EACH(command, commands, COUNT_OF(commands))
		if (*command)
			fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
	fputs("\n'railtrace COMMAND --help' shows a command's options.\n"
	      "To try it with no meter: railtrace record --sim -d 3s\n",
	      out);
}

static int explain_missing_command(const char *name)
{
	if (RAILTRACE_RECORD_ONLY)
		log_error(
			"this build only records, and has no '%s'; use a full build, made without "
			"-DRAILTRACE_RECORD_ONLY=ON",
			name);
	else
		log_error("this build has no '%s', which needs ncurses; use one made with "
			  "-DRAILTRACE_WITH_NCURSES=ON",
			  name);
	return EXIT_USAGE;
}

static int dispatch_command(int argc, char **argv)
{
	static char *help_argv[] = { NULL, "--help", NULL };
	bool wants_help = text_equal(argv[0], "help") || text_equal(argv[0], "--help") ||
			  text_equal(argv[0], "-h");

	if (text_equal(argv[0], "--version") || text_equal(argv[0], "-V")) {
		puts("railtrace " RAILTRACE_VERSION);
		return EXIT_SUCCESS;
	}
	if (argc == wants_help) {
		print_help(wants_help ? stdout : stderr);
		return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	if (wants_help) {
		help_argv[0] = argv[1];
		argv = help_argv;
		argc = 2;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (!text_equal(argv[0], names[i]))
			continue;
		if (!commands[i])
			return explain_missing_command(names[i]);
		return command_run(commands[i], argc, argv);
	}

	AUTO_FREE char *suggestion = setting_suggest(argv[0], names, COUNT_OF(names));

	log_error("unknown command '%s'; %s", argv[0], suggestion);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	/*
	 * Rail names are UTF-8 in any locale, and wcwidth() needs a UTF-8 locale to measure them.
	 */
	(void)setlocale(LC_CTYPE, "C.UTF-8");
	process_init();

	int status = dispatch_command(argc - 1, argv + 1);

	if (fclose(stdout) != 0 && errno != EPIPE) {
		log_error("cannot write the result: %s", strerror(errno));
		status = status ?: EXIT_FAILURE;
	}
	return status;
}
