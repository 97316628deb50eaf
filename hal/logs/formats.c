// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/formats.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <ini.h>
#include <locale.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/limits.h"
#include "hal/logs/cell.h"

/* The longest line that every build of inih can read. */
#define MAX_LINE_BYTES 197

static const struct {
	const char *name, *text;
} built_in[] = {
#include "formats.inc"
};

static const struct {
	const char *name, *regex;
} macros[] = {
	{ "{time}", "([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T _]+)?[0-9]{1,2}:[0-9]{1,2}:"
		    "[0-9]{1,2}([.,:][0-9]+)?( [AP]M)?(Z| ?[-+][0-9]{2}:?[0-9]{2})?" },
	/* It takes in " AC", so that such a value is refused and not read as a direct one. */
	{ "{number}", "([-+]?[0-9.][^ ,;|\"]*(,[0-9][^ ,;|\"]*)*|[-+]?(nan|inf)|n/a|ol)"
		      "( +([pnumk]|µ|μ)?(W|V|A|J|Wh|Ah|s|watts?|volts?|amps?|joules?)( AC)?)?" },
	{ "{end}", "([] ,;|\")]|$)" },
};

struct parser {
	struct log_format *format;
	const char *rest;
	int line;
	char *problem;
};

/* Patterns work on bytes, which is many times faster than on characters. */
static locale_t use_bytes(void)
{
	return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

static void restore_locale(locale_t *old)
{
	freelocale(uselocale(*old));
}

#define USE_BYTES __attribute__((cleanup(restore_locale))) locale_t old_locale = use_bytes()

bool format_search(const regex_t *regex, const char *text, size_t count, regmatch_t *groups,
		   int flags)
{
	USE_BYTES;

	return regexec(regex, text, count, groups, flags) == 0;
}

static char *compile(regex_t *regex, const char *text, size_t groups)
{
	USE_BYTES;
	AUTO_FREE char *expanded = xstrdup(text);

	FOR_EACH(macro, macros, COUNT_OF(macros)) {
		for (const char *at; (at = strstr(expanded, macro->name));) {
			AUTO_FREE char *old = expanded;

			expanded = xasprintf("%.*s%s%s", (int)(at - old), old, macro->regex,
					     at + strlen(macro->name));
		}
	}

	int error = regcomp(regex, expanded, REG_EXTENDED | REG_ICASE);
	char reason[100];

	if (error) {
		regerror(error, regex, reason, sizeof(reason));
		return xasprintf("%s; write a POSIX extended regular expression", reason);
	}
	if (regex->re_nsub >= groups)
		return NULL;
	regfree(regex);
	return xasprintf("put %s in parentheses",
			 groups > 1 ? "the name and the value" : "the value");
}

/* Removes what differs when a spreadsheet saves the line again: spaces, quotes, the delimiter. */
static char *normalized(const char *line)
{
	char *copy = xstrdup(line), *out = copy;

	for (; *line; line++)
		if (*line != ' ' && *line != '"')
			*out++ =
				(char)(*line == ';' || *line == '|' || *line == '\t' ? ',' : *line);
	*out = '\0';
	return copy;
}

bool format_matches(const struct log_format *format, const char *line)
{
	AUTO_FREE char *text = format->match_count ? normalized(line) : NULL;

	FOR_EACH(match, format->matches, format->match_count)
		if (cell_matches(text, *match))
			return true;
	return false;
}

static char *set_key(struct log_format *format, const char *key, const char *text)
{
	const struct {
		const char *key;
		char **value;
	} texts[] = { { "about", &format->about },
		      { "header", &format->header },
		      { "step", &format->step },
		      { "record-start", &format->record_start } };
	const char *field_name = text_after_prefix(key, "field ");
	char *problem = NULL;

	FOR_EACH(each, texts, COUNT_OF(texts)) {
		if (text_is_one_of(key, each->key)) {
			free(*each->value);
			*each->value = xstrdup(text);
			return NULL;
		}
	}
	if (text_is_one_of(key, "match")) {
		APPEND(format->matches, format->match_count) = normalized(text);
	} else if (text_is_one_of(key, "json")) {
		format->reads_json = text_is_one_of(text, "yes");
		problem = xstrdup(text_is_one_of(text, "yes no") ? NULL : "write yes or no");
	} else if (field_name || text_is_one_of(key, "field")) {
		struct field_pattern field;

		problem = compile(&field.regex, text, field_name ? 1 : 2);
		field.name = problem ? NULL : xstrdup(field_name);
		if (!problem)
			APPEND(format->fields, format->field_count) = field;
	} else if (text_is_one_of(key, "ignore-lines")) {
		regex_t regex;

		problem = format->ignored_lines ? xstrdup("it is given twice; join them with |")
						: compile(&regex, text, 0);
		if (!problem)
			*(format->ignored_lines = xcalloc(1, sizeof(regex))) = regex;
	} else {
		problem = xstrdup(text_is_one_of(key, "format skip last-line")
					  ? log_options_unknown_key
					  : log_options_set(&format->options, key, text));
	}
	return problem;
}

static int on_key(void *context, const char *section, const char *key, const char *text)
{
	struct parser *parser = context;
	AUTO_FREE char *problem = set_key(parser->format, key, text);

	if (problem)
		parser->problem = xasprintf("%d: %s: %s", parser->line, key, problem);
	return !problem;
}

/* inih's line reader. It drops the indent, which inih would take to continue the last value. */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	const char *line = parser->rest + strspn(parser->rest, " \t");
	size_t length = strcspn(line, "\r\n");

	if (!*line || parser->problem)
		return NULL;
	parser->line++;
	parser->rest =
		line + length + (text_after_prefix(line + length, "\r\n") ? 2 : !!line[length]);
	if (length > MAX_LINE_BYTES && *line != '#')
		parser->problem = xasprintf("%d: the line is longer than %d bytes; shorten it",
					    parser->line, MAX_LINE_BYTES);
	snprintf(buffer, (size_t)size, "%.*s", (int)length, line);
	return parser->problem ? NULL : buffer;
}

char *log_formats_add(struct log_formats *formats, const char *name, const char *text)
{
	struct log_format *format = &APPEND(formats->all, formats->count);
	struct parser parser = { format, text };

	*format = (struct log_format){ xstrdup(name) };

	int bad_line = ini_parse_stream(next_line, &parser, on_key, &parser);
	const char *conflict = log_options_check(&format->options);

	if (parser.problem || !bad_line)
		return parser.problem
			       ?: conflict ? xasprintf("%d: %s", parser.line, conflict)
					   : NULL;
	return xasprintf("%d: write 'key = value', or a # comment", bad_line);
}

static bool add_file(struct log_formats *formats, const char *name, const char *path)
{
	struct text_file file = { text_file_open(path) };
	struct bytes text = {};
	int result = 0;

	if (!file.in)
		return false;
	while (text.size <= MAX_CONFIG_BYTES && (result = text_file_read(&file, &text)) > 0)
		;
	bytes_append(&text, "", 1);

	AUTO_FREE char *problem = result ? NULL : log_formats_add(formats, name, (char *)text.data);

	if (result)
		log_error("cannot read the format %s: %s", path,
			  strerror(result < 0 ? -result : EFBIG));
	else if (problem)
		log_error("%s:%s", path, problem);
	bytes_done(&text);
	fclose(file.in);
	return !result && !problem;
}

/* An earlier format hides a later one of the same name. */
static bool is_wanted(const struct log_formats *formats, const char *name, const char *only,
		      char **all_names)
{
	text_append(all_names, ", ", "%s", name);
	FOR_EACH(format, formats->all, formats->count)
		if (text_equal(format->name, name))
			return false;
	return !only || text_equal(name, only);
}

static int is_format_file(const struct dirent *entry)
{
	return *entry->d_name != '.' && text_equal(strrchr(entry->d_name, '.'), ".conf");
}

static bool add_folder(struct log_formats *formats, const char *parent, const char *only,
		       char **all_names)
{
	AUTO_FREE char *folder = xasprintf("%s/formats", parent);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_format_file, alphasort);
	bool is_ok = true;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entries[i]->d_name);
		char *name = entries[i]->d_name;

		*strrchr(name, '.') = '\0';
		if (is_ok && is_wanted(formats, name, only, all_names))
			is_ok = add_file(formats, name, path);
		free(entries[i]);
	}
	return is_ok;
}

static bool add_all(struct log_formats *formats, const char *only)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	AUTO_FREE char *user = config && *config ? xasprintf("%s/railtrace", config)
						 : xasprintf("%s/.config/railtrace", home ?: "");
	AUTO_FREE char *system = xstrdup(RAILTRACE_CONFIG_PATH);
	AUTO_FREE char *names = NULL;

	*strrchr(system, '/') = '\0';
	if (!add_folder(formats, user, only, &names) || !add_folder(formats, system, only, &names))
		return false;
	FOR_EACH(each, built_in, COUNT_OF(built_in)) {
		AUTO_FREE char *problem = is_wanted(formats, each->name, only, &names)
						  ? log_formats_add(formats, each->name, each->text)
						  : NULL;

		assert(!problem);
	}
	if (!formats->count)
		log_error("there is no format '%s'; name a file, as in ./my.conf, or none, or one "
			  "of %s",
			  only, names);
	return formats->count;
}

struct log_formats *log_formats_load(const char *only)
{
	struct log_formats *formats = xcalloc(1, sizeof(*formats));

	formats->is_forced = only;
	if (text_equal(only, "none") ||
	    (only && strpbrk(only, "/.") ? add_file(formats, only, only) : add_all(formats, only)))
		return formats;
	log_formats_free(formats);
	return NULL;
}

void log_formats_free(struct log_formats *formats)
{
	if (!formats)
		return;
	FOR_EACH(format, formats->all, formats->count) {
		FOR_EACH(match, format->matches, format->match_count)
			free(*match);
		FOR_EACH(field, format->fields, format->field_count) {
			free(field->name);
			regfree(&field->regex);
		}
		if (format->ignored_lines)
			regfree(format->ignored_lines);

		void *owned[] = { format->name,	  format->about,	format->header,
				  format->step,	  format->record_start, format->matches,
				  format->fields, format->ignored_lines };

		FOR_EACH(each, owned, COUNT_OF(owned))
			free(*each);
		log_options_done(&format->options);
	}
	free(formats->all);
	free(formats);
}
