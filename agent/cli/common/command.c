// SPDX-License-Identifier: Apache-2.0
/* Parses options as GNU's getopt_long() does. Each libc's own has other messages and rules. */
#include "agent/cli/common/command.h"

#include <string.h>

#include "agent/cli/common/help.h"
#include "agent/output/formatting.h"
#include "base/text.h"

struct option_parser {
	const struct command *command;
	struct flag *flags;
	size_t flag_count;
	/* The words that are not parsed yet, which end with NULL. */
	char **words;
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
	fprintf(stderr, "Try `%s --help' or `%s --usage' for more information.\n", title, title);
	exit(EXIT_USAGE);
}

static struct help help_of(const struct option_parser *parser)
{
	return (struct help){ title, parser->command->usage, parser->command->description,
			      parser->flags, parser->flag_count };
}

static const char *print_help_and_exit(const char *text, void *parser)
{
	struct help help = help_of(parser);

	help_print(&help);
	exit(EXIT_SUCCESS);
}

static const char *print_usage_and_exit(const char *text, void *parser)
{
	struct help help = help_of(parser);

	help_print_usage(&help);
	exit(EXIT_SUCCESS);
}

static void add_flags(struct option_parser *parser, const struct flag *flags)
{
	for (; flags && flags->help; flags++)
		APPEND(parser->flags, parser->flag_count) = *flags;
}

static void apply_flag(const struct flag *flag, const char *text)
{
	const char *problem = flag->parse(text, flag->value);

	if (problem)
		usage_error("bad --%s '%s': %s", flag->name, text, problem);
}

/* Finds the option of --NAME or --NAME=VALUE. NAME may be shortened while it stays unique. */
static const struct flag *find_long_option(const struct option_parser *parser, const char *word)
{
	size_t length = strcspn(word + 2, "="), count = 0;
	const struct flag *found = NULL;
	AUTO_FREE char *names = NULL;

	FOR_EACH(flag, parser->flags, parser->flag_count) {
		if (!flag->name || strncmp(flag->name, word + 2, length) != 0)
			continue;
		if (!flag->name[length])
			return flag;
		text_append(&names, " ", "'--%s'", flag->name);
		found = flag;
		count++;
	}
	if (!found)
		usage_error("unrecognized option '%s'", word);
	if (count > 1)
		usage_error("option '%s' is ambiguous; possibilities: %s", word, names);
	return found;
}

static void parse_long_option(struct option_parser *parser, const char *word)
{
	const struct flag *flag = find_long_option(parser, word);
	const char *text = text_after_prefix(strchr(word, '='), "=");

	if (text && !flag->argument)
		usage_error("option '--%s' doesn't allow an argument", flag->name);
	if (!text && flag->argument && !(text = *parser->words++))
		usage_error("option '--%s' requires an argument", flag->name);
	apply_flag(flag, text);
}

static const struct flag *find_short_option(const struct option_parser *parser, char letter)
{
	FOR_EACH(flag, parser->flags, parser->flag_count)
		if (flag->letter == letter)
			return flag;
	usage_error("invalid option -- '%c'%s", letter,
		    parser->command->usage ? "; put -- before an argument that starts with -" : "");
}

static void parse_short_options(struct option_parser *parser, const char *letters)
{
	for (const char *text = NULL; *letters && !text; letters++) {
		const struct flag *flag = find_short_option(parser, *letters);

		if (flag->argument && !(text = letters[1] ? letters + 1 : *parser->words++))
			usage_error("option requires an argument -- '%c'", *letters);
		apply_flag(flag, text);
	}
}

static void add_argument(struct option_parser *parser, char *word, bool after_dashes)
{
	const struct command *command = parser->command;

	if (command->missing_dashes_error && !after_dashes)
		usage_error("%s", command->missing_dashes_error);
	if (command->on_argument)
		command->on_argument(word);
	parser->arguments[parser->argument_count++] = word;
}

static void parse_words(struct option_parser *parser)
{
	bool after_dashes = false;

	for (char *word; (word = *parser->words++);) {
		if (after_dashes || word[0] != '-' || !word[1])
			add_argument(parser, word, after_dashes);
		else if (text_equal(word, "-h"))
			parse_long_option(parser, "--help");
		else if (word[1] != '-')
			parse_short_options(parser, word + 1);
		else if (word[2])
			parse_long_option(parser, word);
		else
			after_dashes = true;
	}
	if (parser->argument_count && !parser->command->usage)
		usage_error("Too many arguments");
}

int command_run(const struct command *command, int argc, char **argv)
{
	AUTO_FREE char **arguments = xcalloc((size_t)argc, sizeof(*arguments));
	struct option_parser parser = { command, .words = argv + 1, .arguments = arguments };
	const struct flag help_flags[HELP_FLAG_COUNT + 1] = {
		{ "help", '?', NULL, print_help_and_exit, &parser, "Give this help list" },
		{ "usage", 0, NULL, print_usage_and_exit, &parser, "Give a short usage message" },
	};

	(void)snprintf(title, sizeof(title), "railtrace %s", command->name);
	add_flags(&parser, command->flags);
	add_flags(&parser, command->group ? command->group->flags : NULL);
	add_flags(&parser, help_flags);
	parse_words(&parser);
	free(parser.flags);
	if (command->group && command->group->finish)
		command->group->finish();
	return command->run(arguments, parser.argument_count);
}
