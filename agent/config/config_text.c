// SPDX-License-Identifier: Apache-2.0
#include "agent/config/config_text.h"

#include <ini.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_LINE_BYTES 8192
/* inih needs room for a CR, an LF and a NUL. */
#define LINE_END_BYTES 3
#define NO_BREAK_SPACE "\xc2\xa0"
#define OPEN_QUOTE "a quote is not closed; close it, or put the whole text in the other kind"
#define BOM "\xef\xbb\xbf"

struct section_state {
	size_t count;
	/* A bit for each key that has been given. */
	unsigned given;
};

struct parser {
	const struct section *sections;
	/* One for each of the sections. */
	struct section_state *states;
	size_t section_count;
	void *root;
	/* The text that is not yet read. */
	char *rest;
	/* The current line's number, and its text without the comment. */
	int line;
	const char *line_text;
	/* The same line as it was written. */
	char *raw_line;
	/* The current section, and the struct that its settings go into. */
	const struct section *section;
	void *target;
	char *problem;
	int problem_line;
};

/* Takes ownership of the message. Returns 0, which means failure to inih. */
static int set_parse_error(struct parser *parser, char *message)
{
	parser->problem = message;
	parser->problem_line = parser->line;
	return 0;
}

/* Word processors and chat programs replace straight quotes with curly ones. */
static const struct quotes {
	const char *open, *close;
} quote_pairs[] = { { "\"", "\"" }, { "'", "'" }, { "“", "”" }, { "‘", "’" } };

static const struct quotes *find_opening_quote(const char *text)
{
	FOR_EACH(quotes, quote_pairs, COUNT_OF(quote_pairs))
		if (text_after_prefix(text, quotes->open))
			return quotes;
	return NULL;
}

/*
 * If a quoted string starts here, returns what follows it, or else NULL. A closing quote counts
 * only if one of `followers` or the end of the text comes next.
 */
static char *skip_quoted_string(char *text, const char *followers)
{
	const struct quotes *quotes = find_opening_quote(text);

	if (!quotes)
		return NULL;
	for (char *at = text + strlen(quotes->open); (at = strstr(at, quotes->close));) {
		at += strlen(quotes->close);
		if (strchr(followers, at[strspn(at, " \t")]))
			return at;
	}
	return NULL;
}

/* Removes the quotes around a value, or around each list item. Returns NULL if one is unclosed. */
static char *unquote(char *text)
{
	for (char *item = text_trim(text); item; item = strchr(item, ',')) {
		item += strspn(item, ", \t");

		const struct quotes *quotes = find_opening_quote(item);
		char *after = skip_quoted_string(item, ",");

		if (item == text && quotes && !strstr(item + 1, quotes->close))
			return NULL;
		if (!quotes || !after)
			continue;

		size_t length =
			(size_t)(after - item) - strlen(quotes->open) - strlen(quotes->close);

		memmove(item, item + strlen(quotes->open), length);
		item += length;
		memmove(item, after, strlen(after) + 1);
	}
	return text;
}

/*
 * We parse headings ourselves: inih cuts them at 49 bytes or the first ], but rail names may not
 * fit.
 */
static void parse_section_heading(struct parser *parser, char *heading)
{
	char *argument = text_trim(heading);
	const char *name = strsep(&argument, " \t:");
	AUTO_FREE const char **names = xcalloc(parser->section_count, sizeof(*names));

	argument = argument ? unquote(argument) : "";
	if (!argument) {
		set_parse_error(parser, xstrdup(OPEN_QUOTE));
		return;
	}
	for (size_t i = 0; i < parser->section_count; i++) {
		const struct section *section = &parser->sections[i];

		names[i] = section->name;
		if (!setting_words_match(name, section->name))
			continue;
		parser->section = section;
		parser->target = parser->root;
		if (!section->add != !*argument) {
			set_parse_error(parser,
					xasprintf("write this heading as [%s%s]", section->name,
						  section->add ? " NAME" : ""));
		} else if (section->add && ++parser->states[i].count > section->max_count) {
			set_parse_error(parser, xstrdup(section->too_many));
		} else if (section->add) {
			parser->target = section->add(parser->root, argument, parser->line);
			parser->states[i].given = 0;
		}
		return;
	}

	AUTO_FREE char *suggestion = setting_suggest(name, names, parser->section_count);

	set_parse_error(parser, xasprintf("unknown section '%s'; %s", name, suggestion));
}

/* A quote inside a word, as in 5" or it's, is an ordinary character. */
static void remove_comment(char *line)
{
	bool may_start = true;

	for (char *c = line; *c;) {
		char *after =
			c == line || strchr(" \t=:,", c[-1]) ? skip_quoted_string(c, ",]#;") : NULL;

		if (may_start && (*c == '#' || *c == ';')) {
			*c = '\0';
			return;
		}
		may_start = after || *c == ' ' || *c == '\t';
		c = after ?: c + 1;
	}
}

/* inih's line reader. It counts lines, since inih does not pass the number to its handler. */
static char *read_next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	char *line = parser->rest;
	size_t length = strcspn(line, "\r\n");

	if (!*line || parser->problem)
		return NULL;
	parser->line++;
	parser->rest +=
		length + (text_after_prefix(line + length, "\r\n") ? 2 : line[length] != '\0');
	line[length] = '\0';
	/* Text that was copied from a web page may have no-break spaces. */
	for (char *space; (space = strstr(line, NO_BREAK_SPACE));) {
		memmove(space, space + 1, strlen(space));
		*space = ' ';
	}
	free(parser->raw_line);
	parser->raw_line = text_trim(xstrdup(line));
	remove_comment(line);
	/* Trim it, or inih would treat an indented line as a continuation of the last value. */
	length = strlen(text_trim(line));
	if (length + LINE_END_BYTES > (size_t)size) {
		set_parse_error(parser, xasprintf("the line is longer than %d bytes; shorten it",
						  size - LINE_END_BYTES));
		return NULL;
	}
	if (length && line[0] == '[' && line[length - 1] == ']') {
		line[length - 1] = '\0';
		parse_section_heading(parser, line + 1);
		*line = '\0';
	} else if (line[0] == '[') {
		set_parse_error(parser,
				xstrdup("a heading must end with ] and be on a line of its own"));
	}
	parser->line_text = line;
	return parser->problem ? NULL : memcpy(buffer, line, strlen(line) + 1);
}

static int pass_key_to_section_setter(struct parser *parser, const char *key, char *value)
{
	const char *raw = parser->raw_line + strcspn(parser->raw_line, "=:");
	char *problem = unquote(value) ? parser->section->set(parser->target, key, value,
							      raw + (*raw != '\0'))
				       : xstrdup(OPEN_QUOTE);

	return problem ? set_parse_error(parser, problem) : 1;
}

static int on_setting(void *context, const char *heading, const char *key, const char *text)
{
	struct parser *parser = context;
	const struct section *section = parser->section;
	const struct setting *setting = section ? setting_find(section->settings, key) : NULL;
	/* inih's `text` ends at a semicolon after a space, even in quotes. */
	const char *separator = strpbrk(parser->line_text, "=:");
	AUTO_FREE char *value = xstrdup(separator ? separator + 1 : text);

	if (section && section->set)
		return pass_key_to_section_setter(parser, key, value);
	if (!setting)
		FOR_EACH(other, parser->sections, parser->section_count)
			if (setting_find(other->settings, key))
				return set_parse_error(
					parser,
					xasprintf("'%s' belongs under the heading [%s%s]", key,
						  other->name, other->add ? " NAME" : ""));
	if (!section)
		return set_parse_error(parser,
				       xasprintf("'%s' needs a heading above it, such as [%s%s]",
						 key, parser->sections->name,
						 parser->sections->add ? " NAME" : ""));

	if (!unquote(value))
		return set_parse_error(parser, xstrdup(OPEN_QUOTE));

	char *problem = setting_apply(section->settings, parser->target, key, value);

	if (problem || !setting)
		return set_parse_error(parser, problem);

	unsigned *given = &parser->states[section - parser->sections].given,
		 bit = 1U << (setting - section->settings);

	if (*given & bit)
		return set_parse_error(parser,
				       xasprintf("'%s' is given twice; remove one", setting->key));
	*given |= bit;
	if (setting->line_offset)
		*(int *)((char *)parser->target + setting->line_offset) = parser->line;
	return 1;
}

char *config_text_parse(const struct section *sections, void *root, const char *path, char *text)
{
	struct parser parser = { sections, .root = root,
				 .rest = (char *)text_after_prefix(text, BOM) ?: text };

	while (sections[parser.section_count].name)
		parser.section_count++;

	AUTO_FREE struct section_state *states = xcalloc(parser.section_count, sizeof(*states));

	parser.states = states;
#if HAVE_INI_MAX_LINE
	ini_max_line = MAX_LINE_BYTES + LINE_END_BYTES;
#endif
	int bad_line = ini_parse_stream(read_next_line, &parser, on_setting, &parser);
	AUTO_FREE char *problem = parser.problem;

	free(parser.raw_line);
	if (bad_line && (!problem || bad_line < parser.problem_line))
		return xasprintf("%s:%d: write 'key = value', a [heading] or a # comment", path,
				 bad_line);
	return problem ? xasprintf("%s:%d: %s", path, parser.problem_line, problem) : NULL;
}
