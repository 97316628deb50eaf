// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/help.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
	DEFAULT_COLUMNS = 80,
	MIN_COLUMNS = 60,
	USAGE_INDENT = 12,
	HELP_INDENT = 29,
	/* How far an option may reach into its help's column and still share its line. */
	MAX_OVERHANG = 3,
};

/* Prints a word after a space, or on a new line if it does not fit. Returns the next column. */
static int print_word(int column, int indent, const char *word, int length)
{
	long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);

	if (column + 1 + length >= (columns >= MIN_COLUMNS ? columns : DEFAULT_COLUMNS))
		return printf("\n%*s%.*s", indent, "", length, word) - 1;
	return column + printf("%s%.*s", column ? " " : "", length, word);
}

/* Prints the text up to its end or a \v, and a newline. */
static void print_wrapped(int column, int indent, const char *text)
{
	while (*text && *text != '\v') {
		int length = (int)strcspn(text, " \v");

		column = print_word(column, indent, text, length);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

static int compare_flags(const void *left, const void *right)
{
	const struct flag *a = left, *b = right;

	return (a->letter ?: *a->name) - (b->letter ?: *b->name)
		       ?: !!a->letter - !!b->letter ?: strcmp(a->name, b->name);
}

/* Returns a copy with the options under each heading in alphabetical order, and then our own. */
static struct flag *sorted_flags(const struct help *help)
{
	struct flag *flags = xcalloc(help->flag_count + 1, sizeof(*flags)), *group = flags;
	struct flag *own = flags + help->flag_count - HELP_FLAG_COUNT;

	memcpy(flags, help->flags, help->flag_count * sizeof(*flags));
	for (struct flag *end = flags; end <= own; end++) {
		if (end < own && end->name)
			continue;
		qsort(group, (size_t)(end - group), sizeof(*flags), compare_flags);
		group = end + 1;
	}
	return flags;
}

/* Prints a line for each form of the arguments. The first goes on from `column`. */
static void print_forms(const struct help *help, int column)
{
	AUTO_FREE char *forms = xstrdup(help->usage);

	for (char *rest = forms; rest;) {
		const char *form = strsep(&rest, "\n");

		print_word(column, USAGE_INDENT, form, (int)strlen(form));
		if (rest)
			column = printf("\n  or:  %s [OPTION...]", help->title) - 1;
	}
	putchar('\n');
}

static void print_flag(const struct flag *flag)
{
	int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");

	column += printf("--%s%s%s", flag->name, flag->argument ? "=" : "", flag->argument ?: "");
	if (column > HELP_INDENT + MAX_OVERHANG)
		column = printf("\n") - 1;
	column += printf("%*s", column < HELP_INDENT ? HELP_INDENT - 1 - column : 2, "");
	print_wrapped(column, HELP_INDENT, flag->help);
}

void help_print(const struct help *help)
{
	AUTO_FREE struct flag *flags = sorted_flags(help);
	const char *footer = strchr(help->description, '\v');
	bool has_headings = false;

	print_forms(help, printf("Usage: %s [OPTION...]", help->title));
	print_wrapped(0, 0, help->description);
	for (size_t i = 0; i < help->flag_count; i++) {
		if (!i || !flags[i].name ||
		    (has_headings && i == help->flag_count - HELP_FLAG_COUNT))
			putchar('\n');
		has_headings |= !flags[i].name;
		if (flags[i].name)
			print_flag(&flags[i]);
		else
			printf(" %s\n", flags[i].help);
	}
	if (footer) {
		putchar('\n');
		print_wrapped(0, 0, footer + 1);
	}
}

static int print_usage_word(int column, char *word)
{
	column = print_word(column, USAGE_INDENT, word, (int)strlen(word));
	free(word);
	return column;
}

void help_print_usage(const struct help *help)
{
	AUTO_FREE struct flag *flags = sorted_flags(help);
	int column = printf("Usage: %s", help->title);

	FOR_EACH(flag, flags, help->flag_count)
		if (flag->letter)
			column = print_usage_word(column, xasprintf("[-%c%s%s]", flag->letter,
								    flag->argument ? " " : "",
								    flag->argument ?: ""));
	FOR_EACH(flag, flags, help->flag_count)
		if (flag->name)
			column = print_usage_word(column, xasprintf("[--%s%s%s]", flag->name,
								    flag->argument ? "=" : "",
								    flag->argument ?: ""));
	print_forms(help, column);
}
