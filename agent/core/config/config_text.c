// SPDX-License-Identifier: Apache-2.0
#include "agent/core/config/config_text.h"

#include <ini.h>
#include <string.h>

#include "agent/core/limits.h"
#include "base/alloc.h"
#include "base/text.h"

#define MAX_LINE_BYTES 8192
/* inih wants room for a CR, an LF and a zero. */
#define LINE_END_BYTES 3
/* Each is tried on each rail, whenever meters come or go. */
#define MAX_RAIL_RULES 4096
#define NO_BREAK_SPACE "\xc2\xa0"
#define BOM "\xef\xbb\xbf"

struct parser {
	struct config *config;
	/* The text that is not yet read. */
	char *rest;
	int line;
	const struct section *section;
	void *target;
	/* The keys given so far, as bits, for each kind of section. */
	unsigned given[SECTION_COUNT];
	char *problem;
	int problem_line;
};

/* Takes the message over. Gives inih's word for failure. */
static int fail(struct parser *parser, char *message)
{
	parser->problem = message;
	parser->problem_line = parser->line;
	return 0;
}

static char *unquote(char *text)
{
	size_t length = strlen(text_trim(text));

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* inih cuts a heading at 49 bytes and at the first ], and a rail's name may have more of both. */
static void enter_section(struct parser *parser, char *heading)
{
	char *argument = text_trim(heading);
	const char *name = strsep(&argument, " \t:"), *names[SECTION_COUNT];

	argument = argument ? unquote(argument) : "";
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		const struct section *section = &config_sections[i];

		names[i] = section->name;
		if (!setting_words_match(name, section->name))
			continue;
		if (!section->add == !*argument) {
			parser->section = section;
			parser->target =
				section->add ? section->add(parser->config, argument, parser->line)
					     : parser->config;
			parser->given[i] = section->add ? 0 : parser->given[i];
		} else {
			fail(parser, xasprintf("write this heading as [%s%s]", section->name,
					       section->add ? " NAME" : ""));
		}
		return;
	}

	AUTO_FREE char *suggestion = setting_suggest(name, names, COUNT_OF(names));

	fail(parser, xasprintf("unknown section '%s'; %s", name, suggestion));
}

static void check_counts(struct parser *parser)
{
	if (parser->config->rule_count > MAX_RAIL_RULES)
		fail(parser, xasprintf("there may be %d [rail] sections at most; use patterns",
				       MAX_RAIL_RULES));
	if (parser->config->pair_count > MAX_RAILS)
		fail(parser, xasprintf("there may be %d [pair] sections at most", MAX_RAILS));
	if (parser->config->trigger_count > MAX_TRIGGERS)
		fail(parser, xasprintf("there may be %d triggers at most; one can watch many rails",
				       MAX_TRIGGERS));
}

static void cut_comment(char *line)
{
	char quote = '\0';

	for (char *c = line; *c; c++) {
		bool after_space = c == line || c[-1] == ' ' || c[-1] == '\t';

		if (*c == '"' && (quote || strchr(c + 1, '"'))) {
			quote ^= '"';
		} else if (!quote && after_space && (*c == '#' || *c == ';')) {
			*c = '\0';
			return;
		}
	}
}

/* Feeds inih, which does not tell its handler the line number. */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	char *line = parser->rest;
	size_t length = strcspn(line, "\r\n");

	if (!*line || parser->problem)
		return NULL;
	parser->line++;
	parser->rest += length + (text_after(line + length, "\r\n") ? 2 : line[length] != '\0');
	line[length] = '\0';
	/* Text copied from a web page. */
	for (char *space; (space = strstr(line, NO_BREAK_SPACE));) {
		memmove(space, space + 1, strlen(space));
		*space = ' ';
	}
	cut_comment(line);
	/* inih would take an indented line for the rest of the value above. */
	length = strlen(text_trim(line));
	if (length + LINE_END_BYTES > (size_t)size) {
		fail(parser, xasprintf("the line is longer than %d bytes; shorten it",
				       size - LINE_END_BYTES));
		return NULL;
	}
	if (length && line[0] == '[' && line[length - 1] == ']') {
		line[length - 1] = '\0';
		enter_section(parser, line + 1);
		check_counts(parser);
		*line = '\0';
	} else if (line[0] == '[') {
		fail(parser, xstrdup("a heading must end with ] and stand on a line of its own"));
	}
	return parser->problem ? NULL : memcpy(buffer, line, strlen(line) + 1);
}

static int take_setting(void *context, const char *heading, const char *key, const char *text)
{
	struct parser *parser = context;
	const struct section *section = parser->section;
	const struct setting *setting = section ? setting_find(section->settings, key) : NULL;
	AUTO_FREE char *value = xstrdup(text);

	if (!setting)
		FOR_EACH(home, config_sections, SECTION_COUNT)
			if (setting_find(home->settings, key))
				return fail(parser,
					    xasprintf("'%s' belongs under the heading [%s%s]", key,
						      home->name, home->add ? " NAME" : ""));
	if (!section)
		return fail(parser,
			    xasprintf("'%s' needs a heading above it, such as [sampling]", key));

	char *problem = setting_apply(section->settings, parser->target, key, unquote(value));

	if (problem || !setting)
		return fail(parser, problem);

	unsigned *given = &parser->given[section - config_sections],
		 bit = 1U << (setting - section->settings);

	if (*given & bit)
		return fail(parser, xasprintf("'%s' is given twice; remove one", setting->key));
	*given |= bit;
	if (setting->line_offset)
		*(int *)((char *)parser->target + setting->line_offset) = parser->line;
	return 1;
}

char *config_text_parse(struct config *config, char *text)
{
	struct parser parser = { .config = config, .rest = (char *)text_after(text, BOM) ?: text };

#if HAVE_INI_MAX_LINE
	ini_max_line = MAX_LINE_BYTES + LINE_END_BYTES;
#endif
	int bad_line = ini_parse_stream(next_line, &parser, take_setting, &parser);
	AUTO_FREE char *problem = parser.problem;

	if (bad_line && (!problem || bad_line < parser.problem_line))
		return xasprintf("%s:%d: write 'key = value', a [heading] or a # comment",
				 config->path, bad_line);
	return problem ? xasprintf("%s:%d: %s", config->path, parser.problem_line, problem) : NULL;
}
