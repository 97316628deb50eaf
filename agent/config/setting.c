// SPDX-License-Identifier: Apache-2.0
#include "agent/config/setting.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_LISTED 8

bool setting_words_match(const char *typed, const char *word)
{
	for (; *word; typed++, word++)
		if ((*typed == '-' ? '_' : tolower(*typed)) != *word)
			return false;
	return !*typed;
}

const struct setting *setting_find(const struct setting *table, const char *key)
{
	for (; table->key; table++)
		if (setting_words_match(key, table->key))
			return table;
	return NULL;
}

void settings_done(const struct setting *table, void *target)
{
	for (; table->key; table++)
		value_done(table->parse, (char *)target + table->offset);
}

char *setting_suggest(const char *word, const char *const *known, size_t count)
{
	const char *closest = text_closest_spelling(word, known, count);

	if (closest)
		return xasprintf("did you mean '%s'?", closest);

	AUTO_FREE char *list = NULL;

	for (size_t i = 0; i < count && i <= MAX_LISTED; i++)
		text_append(&list, ", ", "%s", i < MAX_LISTED ? known[i] : "...");
	return list ? xasprintf("choose from %s", list) : xstrdup("there is none to choose from");
}

char *setting_apply(const struct setting *table, void *target, const char *key, const char *value)
{
	const struct setting *setting = setting_find(table, key);
	AUTO_FREE char *quoted = text_to_valid_utf8(setting ? value : key, MAX_QUOTED_BYTES);

	if (setting) {
		const char *problem = setting->parse(value, (char *)target + setting->offset);

		return problem ? xasprintf("bad %s '%s': %s", setting->key, quoted, problem) : NULL;
	}

	AUTO_FREE const char **keys = NULL;
	size_t count = 0;

	for (; table->key; table++)
		APPEND(keys, count) = table->key;

	AUTO_FREE char *suggestion = setting_suggest(quoted, keys, count);

	return xasprintf("unknown key '%s'; %s", quoted, suggestion);
}
