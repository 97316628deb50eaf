// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/metadata_options.h"

#include <string.h>
#include <sys/utsname.h>

#include "agent/config/command_line.h"
#include "base/text.h"

static struct metadata metadata;
static bool omitted[METADATA_LABEL];

const char *metadata_options_parse_label(const char *text, void *value)
{
	AUTO_FREE char *key = xstrdup(text);
	char *label = key;

	strsep(&label, "=");
	if (!label || !*text_trim(key))
		return "write KEY=VALUE, such as board=rev2";
	if (!text_is_utf8(text))
		return "it is not UTF-8";
	if (strlen(key) > MAX_LABEL_KEY_BYTES || strlen(label) > MAX_LABEL_VALUE_BYTES)
		return "a key has at most 64 bytes, and a value 200; shorten it";
	FOR_EACH(earlier, metadata.all, metadata.count)
		if (text_equal(earlier->key, key))
			return "that key is given twice; remove one";
	if (metadata.count == MAX_LABELS)
		return "there may be 32 labels at most";
	metadata_add(&metadata, METADATA_LABEL, key, label);
	return NULL;
}

const char *metadata_options_parse_omit(const char *text, void *value)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy; rest;) {
		enum metadata_kind kind = metadata_kind_from_name(text_trim(strsep(&rest, ",")));

		if (kind >= METADATA_LABEL)
			return "write host, kernel or command, or several with commas between";
		omitted[kind] = true;
	}
	return NULL;
}

const struct metadata *metadata_options_labels(void)
{
	return &metadata;
}

char **metadata_options_command_unless_omitted(char **command)
{
	static char *none[] = { NULL };

	return command && !omitted[METADATA_COMMAND] ? command : none;
}

const struct metadata *metadata_options_of_recording(char **command)
{
	char **words = command_line_hide_secrets(metadata_options_command_unless_omitted(command));
	AUTO_FREE char *line = *words ? command_line_text(words, METADATA_MAX_VALUE_BYTES) : NULL;
	struct utsname names;
	bool has_names = uname(&names) == 0;

	if (has_names && !omitted[METADATA_HOST])
		metadata_add(&metadata, METADATA_HOST, NULL, names.nodename);
	if (has_names && !omitted[METADATA_KERNEL])
		metadata_add(&metadata, METADATA_KERNEL, NULL, names.release);
	metadata_add(&metadata, METADATA_COMMAND, NULL, line);
	command_line_free(words);
	return &metadata;
}
