// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/command.h"

#include <argp.h>

#include "agent/analysis/common/formatting.h"

/* The argp key of an option with no short form is this value plus the option's index. */
#define FIRST_LONG_KEY 0x100

struct option_parser {
	const struct command *command;
	/* options[i] is argp's form of flags[i]. */
	struct flag *flags;
	struct argp_option *options;
	size_t flag_count;
	char **arguments;
	size_t argument_count;
};

/* "railtrace COMMAND", which starts every usage message. */
static char title[32];

const char *flag_set_true(const char *text, void *value)
{
	*(bool *)value = true;
	return NULL;
}

const char *flag_store_text(const char *text, void *value)
{
	*(const char **)value = text;
	return NULL;
}

void usage_error(const char *format, ...)
{
	char *message = FORMAT_ARGS(format);

	print_escaped_line(stderr, "%s: %s", title, message);
	free(message);
	argp_help(&(struct argp){}, stderr, ARGP_HELP_SEE, title);
	exit(EXIT_USAGE);
}

static error_t add_positional_argument(struct option_parser *parser, char *text,
				       struct argp_state *state)
{
	const struct command *command = parser->command;

	if (!command->usage)
		return ARGP_ERR_UNKNOWN;
	if (command->missing_dashes_error && !state->quoted)
		usage_error("%s", command->missing_dashes_error);
	if (command->on_argument)
		command->on_argument(text);
	parser->arguments[parser->argument_count++] = text;
	return 0;
}

static error_t on_argp_key(int key, char *text, struct argp_state *state)
{
	struct option_parser *parser = state->input;

	if (key == ARGP_KEY_ARG)
		return add_positional_argument(parser, text, state);
	for (size_t i = 0; i < parser->flag_count; i++) {
		const struct flag *flag = &parser->flags[i];

		if (parser->options[i].key != key)
			continue;

		const char *problem = flag->parse(text, flag->value);

		if (problem)
			usage_error("bad --%s '%s': %s", flag->name, text, problem);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static void add_flags(struct option_parser *parser, const struct flag *flags)
{
	for (; flags && flags->help; flags++)
		APPEND(parser->flags, parser->flag_count) = *flags;
}

static void parse_command_line(struct option_parser *parser, int argc, char **argv)
{
	const struct command *command = parser->command;
	bool in_order = command->missing_dashes_error || command->on_argument;

	add_flags(parser, command->flags);
	add_flags(parser, command->group ? command->group->flags : NULL);
	parser->options = xcalloc(parser->flag_count + 1, sizeof(*parser->options));
	for (size_t i = 0; i < parser->flag_count; i++) {
		const struct flag *flag = &parser->flags[i];
		int key = flag->name ? flag->letter ?: FIRST_LONG_KEY + (int)i : 0;

		parser->options[i] =
			(struct argp_option){ flag->name, key, flag->argument, 0, flag->help };
	}
	argp_err_exit_status = EXIT_USAGE;
	/* argp leaks memory if it is given an empty table. */
	argp_parse(&(struct argp){ parser->flag_count ? parser->options : NULL, on_argp_key,
				   command->usage, command->description },
		   argc, argv, in_order ? ARGP_IN_ORDER : 0, NULL, parser);
	free(parser->options);
	free(parser->flags);
}

int command_run(const struct command *command, int argc, char **argv)
{
	AUTO_FREE char **arguments = xcalloc((size_t)argc, sizeof(*arguments));
	struct option_parser parser = { command, .arguments = arguments };

	(void)snprintf(title, sizeof(title), "railtrace %s", command->name);
	argv[0] = title;
	parse_command_line(&parser, argc, argv);
	if (command->group && command->group->finish)
		command->group->finish();
	return command->run(arguments, parser.argument_count);
}
