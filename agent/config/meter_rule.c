// SPDX-License-Identifier: Apache-2.0
#include "agent/config/meter_rule.h"

#include <string.h>

#include "agent/config/setting.h"
#include "base/text.h"
#include "hal/backends/backends.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* Returns one of the kinds in the table of backends, or NULL after the last. */
static const struct meter_kind *kind_at(size_t index)
{
	const struct backend *backend;

	for (size_t i = 0; (backend = backend_at(i)); i++)
		if (backend->kind && !index--)
			return backend->kind;
	return NULL;
}

static char *copy_up_to_separator(const char *text, const char *separators)
{
	return text_trim(xasprintf("%.*s", (int)strcspn(text, separators), text));
}

static const struct meter_kind *find_kind(const char *text)
{
	AUTO_FREE char *name = copy_up_to_separator(text, ":");
	const struct meter_kind *kind;

	for (size_t i = 0; (kind = kind_at(i)); i++)
		if (setting_words_match(name, kind->name))
			break;
	return kind;
}

static char *unknown_kind_message(void)
{
	AUTO_FREE char *list = NULL;
	const struct meter_kind *kind;

	for (size_t i = 0; (kind = kind_at(i)); i++)
		text_append(&list, kind_at(i + 1) ? ", " : " or ", "%s:%s", kind->name,
			    kind->placeholder);
	return xasprintf("write %s; '--meter help' describes them", list ?: "KIND:TARGET");
}

static char *unknown_key_message(const struct meter_kind *kind, const char *name)
{
	AUTO_FREE const char **keys = NULL;
	size_t count = 0;

	for (const struct meter_key *key = kind->keys; key->key; key++)
		APPEND(keys, count) = key->key;
	APPEND(keys, count) = "name";

	AUTO_FREE char *quoted = text_to_valid_utf8(name, MAX_QUOTED_BYTES);
	AUTO_FREE char *suggestion = setting_suggest(quoted, keys, count);

	return xasprintf("%s has no key '%s'; %s", kind->name, quoted, suggestion);
}

static char *check_value(const struct meter_key *key, const char *text)
{
	AUTO_FREE char *quoted = text_to_valid_utf8(text, MAX_QUOTED_BYTES);
	double amount = key->quantity ? amount_parse(text, key->quantity) : 0;
	const char *problem = key->check && *text ? key->check(key->key, text) : NULL;

	if (!*text || !(amount >= key->min && amount <= key->max))
		return xasprintf("bad %s '%s': write %s=%s. %s", key->key, quoted, key->key,
				 key->placeholder, key->help);
	return problem ? xasprintf("bad %s '%s': %s", key->key, quoted, problem) : NULL;
}

char *meter_rule_set(struct named_meter *named, const char *name, const char *text)
{
	const struct meter_key *key = named->kind->keys;
	size_t count = 0;

	if (setting_words_match(name, "name")) {
		const char *problem = named->name ? "the meter has a name already; remove one"
						  : value_name(text, &named->name);

		return problem ? xasprintf("bad name: %s", problem) : NULL;
	}
	while (key->key && !setting_words_match(name, key->key))
		key++;
	if (!key->key)
		return unknown_key_message(named->kind, name);
	FOR_EACH(option, named->options, named->option_count)
		count += option->key == key;
	if (count && !key->max_count)
		return xasprintf("'%s' is given twice; remove one", key->key);
	if (count && count == key->max_count)
		return xasprintf("'%s' may be given %zu times at most", key->key, count);

	char *problem = check_value(key, text);

	if (!problem)
		APPEND(named->options, named->option_count) =
			(struct meter_option){ key, xstrdup(text) };
	return problem;
}

/* A comma ends a value only if KEY= follows, so that a value can be a list. */
static size_t value_length(const char *value)
{
	for (const char *comma = value; (comma = strchr(comma, ',')); comma++) {
		const char *key = comma + 1 + strspn(comma + 1, " ");
		const char *end = key + strspn(key, KEY_CHARACTERS);

		if (!*key || (end > key && end[strspn(end, " ")] == '='))
			return (size_t)(comma - value);
	}
	return strlen(value);
}

/* `rest` is empty, or starts with a comma. */
static char *parse_keys(struct named_meter *named, const char *rest)
{
	char *problem = NULL;

	while (!problem && rest[strspn(rest, ", ")]) {
		AUTO_FREE char *key = copy_up_to_separator(++rest, "=,");

		rest += strcspn(rest, "=,");
		if (*rest != '=')
			return meter_rule_set(named, key, "");

		size_t length = value_length(++rest);
		AUTO_FREE char *value = text_trim(xasprintf("%.*s", (int)length, rest));

		problem = meter_rule_set(named, key, value);
		rest += length;
	}
	return problem;
}

char *meter_rule_parse(struct named_meter *named, const char *text)
{
	const struct meter_kind *kind = find_kind(text);
	const char *rest = strchrnul(text, ':');

	if (!kind)
		return unknown_kind_message();

	const char *separators = kind->takes_whole_line ? "" : ",";

	rest += *rest == ':';
	named->kind = kind;
	named->target = copy_up_to_separator(rest, separators);
	if (!*named->target)
		return xasprintf("write %s:%s", kind->name, kind->placeholder);
	return parse_keys(named, rest + strcspn(rest, separators));
}

char *meter_rule_check(const struct named_meter *all, size_t index)
{
	const struct named_meter *named = &all[index];
	AUTO_FREE char *key = named_meter_key(named);

	FOR_EACH(earlier, all, index) {
		AUTO_FREE char *earlier_key = named_meter_key(earlier);

		if (text_equal(earlier_key, key))
			return xstrdup(named->name ? "another meter has this name; rename one"
						   : "this meter is given twice; remove one");
	}
	return named->kind->check ? xstrdup(named->kind->check(named)) : NULL;
}

bool meter_rule_takes_whole_line(const char *text)
{
	const struct meter_kind *kind = find_kind(text);

	return kind && kind->takes_whole_line;
}

void meter_rule_print_help(FILE *file)
{
	const struct meter_kind *kind;

	for (size_t i = 0; (kind = kind_at(i)); i++) {
		fprintf(file, "%s:%s\n    %s.\n", kind->name, kind->placeholder, kind->help);
		for (const struct meter_key *key = kind->keys; key->key; key++)
			fprintf(file, "  %s=%s\n      %s.\n", key->key, key->placeholder,
				key->help);
		fputc('\n', file);
	}
	fputs("Every kind also takes name=NAME, which names its rails. Give a key after a comma, "
	      "with\n"
	      "--meter-option after the --meter, or as a line of a [meter NAME] section.\n",
	      file);
}
