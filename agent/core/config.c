// SPDX-License-Identifier: Apache-2.0
#include "agent/core/config.h"

#include <errno.h>
#include <ini.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "agent/core/limits.h"
#include "agent/core/setting.h"
#include "base/alloc.h"
#include "base/text.h"

#define DEFAULT_MAX_RATE_HZ 1000
#define MAX_LINE_BYTES 8192
#define NO_BREAK_SPACE "\xc2\xa0"
#define BOM "\xef\xbb\xbf"

static const struct setting sampling_settings[] = {
	{ "rate", value_rate, offsetof(struct config, rate_hz) },
	{ "rails", value_patterns, offsetof(struct config, rails) },
	{},
};

static const struct setting daemon_settings[] = {
	{ "socket", value_address, offsetof(struct config, socket) },
	{ "max_rate", value_rate, offsetof(struct config, max_rate_hz) },
	{ "android_power", value_switch, offsetof(struct config, android_power) },
	{},
};

static const struct setting rail_settings[] = {
	{ "name", value_name, offsetof(struct rail_rule, name) },
	{ "subsystem", value_name, offsetof(struct rail_rule, subsystem) },
	{ "parent", value_name, offsetof(struct rail_rule, parent) },
	{ "rate", value_rate, offsetof(struct rail_rule, rate_hz) },
	{ "gain", value_gain, offsetof(struct rail_rule, gain) },
	{ "offset", value_watts, offsetof(struct rail_rule, offset_w) },
	{ "max_power", value_positive_watts, offsetof(struct rail_rule, max_power_w) },
	{},
};

static void *new_rail_rule(struct config *config, const char *pattern, int line)
{
	struct rail_rule *rule = &APPEND(config->rules, config->rule_count);

	*rule = (struct rail_rule){ .pattern = xstrdup(pattern), .line = line, .offset_w = NAN };
	return rule;
}

static const struct section {
	const char *name;
	const struct setting *settings;
	/* For a section that may come many times, each with a word after its name. */
	void *(*add)(struct config *config, const char *argument, int line);
} sections[] = {
	{ "sampling", sampling_settings },
	{ "daemon", daemon_settings },
	{ "rail", rail_settings, new_rail_rule },
};

struct parser {
	struct config *config;
	/* The text that is not yet read. */
	char *rest;
	int line;
	const struct section *section;
	void *target;
	/* The keys given so far, as bits, for each kind of section. */
	unsigned given[COUNT_OF(sections)];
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
	const char *name = strsep(&argument, " \t:"), *names[COUNT_OF(sections)];

	argument = argument ? unquote(argument) : "";
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		const struct section *section = &sections[i];

		names[i] = section->name;
		if (strcasecmp(name, section->name) != 0)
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
	if (length + 3 > (size_t)size) {
		fail(parser, xasprintf("the line is longer than %d bytes; shorten it", size - 3));
		return NULL;
	}
	if (length && line[0] == '[' && line[length - 1] == ']') {
		line[length - 1] = '\0';
		enter_section(parser, line + 1);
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
		FOR_EACH(home, sections, COUNT_OF(sections))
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

	unsigned *given = &parser->given[section - sections],
		 bit = 1U << (setting - section->settings);

	if (*given & bit)
		return fail(parser, xasprintf("'%s' is given twice; remove one", setting->key));
	*given |= bit;
	if (section->settings == rail_settings && text_equal(setting->key, "name"))
		((struct rail_rule *)parser->target)->name_line = parser->line;
	if (section->settings == rail_settings && text_equal(setting->key, "parent"))
		((struct rail_rule *)parser->target)->parent_line = parser->line;
	return 1;
}

static char *parse(struct config *config, char *text)
{
	struct parser parser = { .config = config, .rest = (char *)text_after(text, BOM) ?: text };

#if HAVE_INI_MAX_LINE
	ini_max_line = MAX_LINE_BYTES;
#endif
	int bad_line = ini_parse_stream(next_line, &parser, take_setting, &parser);
	AUTO_FREE char *problem = parser.problem;

	if (bad_line && (!problem || bad_line < parser.problem_line))
		return xasprintf("%s:%d: write 'key = value', a [heading] or a # comment",
				 config->path, bad_line);
	return problem ? xasprintf("%s:%d: %s", config->path, parser.problem_line, problem) : NULL;
}

static char *read_and_parse(struct config *config, FILE *file)
{
	AUTO_FREE char *text = xcalloc(MAX_CONFIG_BYTES + 2, 1);
	size_t size = fread(text, 1, MAX_CONFIG_BYTES + 1, file);

	if (ferror(file))
		return xasprintf("cannot read %s: %s", config->path, strerror(errno));
	if (size > MAX_CONFIG_BYTES)
		return xasprintf("%s is over the limit of 1 MiB; is it a configuration file?",
				 config->path);
	if (strlen(text) != size)
		return xasprintf("%s:1: this is UTF-16, or not text; save it as UTF-8",
				 config->path);
	return parse(config, text);
}

struct config *config_load(const char *path, char **problem)
{
	struct config *config = xcalloc(1, sizeof(*config));

	config->path = xstrdup(path ?: RAILTRACE_CONFIG_PATH);
	config->max_rate_hz = DEFAULT_MAX_RATE_HZ;
	*problem = NULL;

	FILE *file = fopen(config->path, "re");

	if (file) {
		*problem = read_and_parse(config, file);
		(void)fclose(file);
	} else if (path || errno != ENOENT) {
		*problem = xasprintf("cannot read %s: %s", config->path, strerror(errno));
	}
	if (!*problem)
		return config;
	config_free(config);
	return NULL;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	FOR_EACH(rule, config->rules, config->rule_count) {
		free(rule->pattern);
		free(rule->name);
		free(rule->subsystem);
		free(rule->parent);
	}
	free(config->rules);
	free(config->path);
	free(config->rails);
	free(config->socket);
	free(config);
}
