// SPDX-License-Identifier: Apache-2.0
#include <argp.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "agent/cli/common/commands.h"
#include "agent/config/setting.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

static const struct command {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "list", "Show the rails found, and why any meter is left out", command_list },
	{ "top", "Show each rail's watts and joules, live", command_top },
	{ "record", "Record the rails to a Perfetto trace file", command_record },
	{ "stat", "Measure a command's energy over repeated runs", command_stat },
	{ "compare", "Show the change between two results of stat", command_compare },
	{ "mark", "Mark a region or a moment in the recording", command_mark },
	{ "report", "Show the energy of each rail and region in a trace", command_report },
	{ "export", "Write a trace's rails as CSV", command_export },
	{ "dump", "Print a trace's packets as they lie", command_dump },
	{ "verify", "Check a trace, and show where it breaks a rule", command_verify },
	{ "merge", "Make one trace of several", command_merge },
	{ "import", "Make a trace of a bench instrument's CSV", command_import },
	{ "daemon", "Run as a service: Perfetto data source, flight recorder, D-Bus",
	  command_daemon },
	{ "status", "Show the daemon's state", command_status },
	{ "snapshot", "Save the daemon's flight recorder as a trace", command_snapshot },
};

static void print_help(FILE *out)
{
	fputs("Usage: railtrace COMMAND [OPTION...]\n"
	      "Record what each power rail consumes, as a Perfetto trace.\n\n",
	      out);
	FOR_EACH(command, commands, COUNT_OF(commands))
		fprintf(out, "  %-10s%s\n", command->name, command->summary);
	fputs("\n'railtrace COMMAND --help' shows a command's options.\n"
	      "To try it with no meter: railtrace record --sim -d 3s\n",
	      out);
}

static int run(int argc, char **argv)
{
	static char *help_call[] = { NULL, "--help", NULL };
	const char *names[COUNT_OF(commands)];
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
		help_call[0] = argv[1];
		argv = help_call;
		argc = 2;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		static char title[32];

		names[i] = commands[i].name;
		if (!text_equal(argv[0], names[i]))
			continue;
		/* argp starts its messages with this. */
		(void)snprintf(title, sizeof(title), "railtrace %s", names[i]);
		argv[0] = title;
		if (argc > 1 && text_equal(argv[1], "-h"))
			argv[1] = help_call[1];
		return commands[i].run(argc, argv);
	}

	AUTO_FREE char *suggestion = setting_suggest(argv[0], names, COUNT_OF(names));

	log_error("unknown command '%s'; %s", argv[0], suggestion);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	/* Names are UTF-8 whatever the user's locale, and this tells how wide they are. */
	(void)setlocale(LC_CTYPE, "C.UTF-8");
	argp_err_exit_status = EXIT_USAGE;
	process_prepare();

	int status = run(argc - 1, argv + 1);

	if (fclose(stdout) != 0 && errno != EPIPE) {
		log_error("cannot write the result: %s", strerror(errno));
		status = status ?: EXIT_FAILURE;
	}
	return status;
}
