// SPDX-License-Identifier: Apache-2.0
#include "agent/config/command_line.h"

#include <regex.h>
#include <stdint.h>
#include <string.h>

#include "base/bytes.h"
#include "base/child.h"
#include "base/text.h"

#define HIDDEN "***"
#define ELLIPSIS "..."
#define SECRET_NAME "(password|passwd|passphrase|secret|token|(api|access|secret)[-_]?key)"
#define SECRET_FLAG "(^| )-[-_a-z]*" SECRET_NAME
/* What comes before a secret within one word, which may be a whole shell line. */
#define BEFORE_SECRET SECRET_NAME "[\"']?[=:]|" SECRET_FLAG " |authorization:"
#define URL_WITH_PASSWORD "(://[^/:@ ]*:)[^/@ ]*@"

/* Returns where the pattern's first match, or that group of it, ends. Or SIZE_MAX. */
static size_t end_of_match(const regex_t *pattern, size_t group, const char *text)
{
	regmatch_t matches[2];

	return regexec(pattern, text, COUNT_OF(matches), matches, 0) == 0
		       ? (size_t)matches[group].rm_eo
		       : SIZE_MAX;
}

char **command_line_hide_secrets(char *const *words)
{
	const int flags = REG_EXTENDED | REG_ICASE;
	regex_t prefix, url, flag;
	char **copy = NULL;
	size_t count = 0;

	if (regcomp(&prefix, BEFORE_SECRET, flags) || regcomp(&url, URL_WITH_PASSWORD, flags) ||
	    regcomp(&flag, SECRET_FLAG "$", flags))
		abort();
	for (bool follows_flag = false; *words; words++) {
		/* Only ASCII matters here, and regexec() stumbles over invalid text. */
		AUTO_FREE char *word = text_to_valid_utf8(*words, SIZE_MAX);
		size_t kept = follows_flag ? 0 : end_of_match(&prefix, 0, word);
		size_t kept_of_url = end_of_match(&url, 1, word);

		/* The secret's end is unknown without parsing, so the rest of the word goes too. */
		kept = kept < kept_of_url ? kept : kept_of_url;
		APPEND(copy, count) = kept == SIZE_MAX ? xstrdup(word)
						       : xasprintf("%.*s" HIDDEN, (int)kept, word);
		follows_flag = end_of_match(&flag, 0, word) != SIZE_MAX;
	}
	APPEND(copy, count) = NULL;
	regfree(&prefix);
	regfree(&url);
	regfree(&flag);
	return copy;
}

void command_line_free(char **words)
{
	for (char **word = words; word && *word; word++)
		free(*word);
	free(words);
}

char *command_line_text(char *const *words, size_t max_bytes)
{
	struct bytes line = {};

	for (; *words && line.size <= max_bytes; words++) {
		AUTO_FREE char *quoted = shell_quote(*words);

		if (line.size)
			bytes_append(&line, " ", 1);
		bytes_append(&line, quoted, strlen(quoted));
	}

	bool is_cut = line.size > max_bytes;

	bytes_append(&line, "", 1);

	AUTO_FREE char *text =
		text_to_valid_utf8((char *)line.data, max_bytes - is_cut * strlen(ELLIPSIS));

	bytes_done(&line);
	return xasprintf("%s%s", text, is_cut ? ELLIPSIS : "");
}
