// SPDX-License-Identifier: Apache-2.0
#include "proto/metadata.h"

#include <string.h>

#include "base/order.h"
#include "base/text.h"

/* It limits what a damaged trace can make a reader keep. */
#define MAX_ENTRIES 256

const char *const metadata_kind_names[METADATA_KIND_COUNT] = { "host", "kernel", "command",
							       "label" };

static void entry_done(struct metadata_entry *entry)
{
	free(entry->key);
	free(entry->value);
}

void metadata_done(struct metadata *metadata)
{
	FOR_EACH(entry, metadata->all, metadata->count)
		entry_done(entry);
	free(metadata->all);
	*metadata = (struct metadata){};
}

enum metadata_kind metadata_kind_from_name(const char *name)
{
	enum metadata_kind kind = 0;

	while (kind < METADATA_KIND_COUNT && !text_equal(name, metadata_kind_names[kind]))
		kind++;
	return kind;
}

static int by_key(const struct metadata_entry *a, const struct metadata_entry *b)
{
	return COMPARE(a->kind, b->kind) ?: strcmp(a->key, b->key);
}

static int by_key_and_value(const void *first, const void *second)
{
	const struct metadata_entry *a = first, *b = second;

	return by_key(a, b) ?: strcmp(a->value, b->value);
}

void metadata_add(struct metadata *metadata, enum metadata_kind kind, const char *key,
		  const char *value)
{
	key = kind < METADATA_LABEL ? metadata_kind_names[kind] : key;
	if (kind == METADATA_KIND_COUNT || !key || !value || metadata->count == MAX_ENTRIES)
		return;

	struct metadata_entry entry = { kind, text_to_valid_utf8(key, MAX_LABEL_KEY_BYTES),
					text_to_valid_utf8(value, METADATA_MAX_VALUE_BYTES) };

	if (metadata->count &&
	    bsearch(&entry, metadata->all, metadata->count, sizeof(entry), by_key_and_value)) {
		entry_done(&entry);
		return;
	}
	APPEND(metadata->all, metadata->count) = entry;
	SORT(metadata->all, metadata->count, by_key_and_value);
}

char *metadata_value(const struct metadata *metadata, const struct metadata_entry *entry)
{
	char *values = NULL;

	FOR_EACH(other, metadata->all, metadata->count)
		if (by_key(other, entry) == 0)
			text_append(&values, ", ", "%s", other->value);
	return values;
}

bool metadata_is_first_of_key(const struct metadata *metadata, const struct metadata_entry *entry)
{
	return entry == metadata->all || by_key(entry - 1, entry) != 0;
}

json_t *metadata_json(const struct metadata *metadata)
{
	json_t *object = json_object(), *labels = json_object();

	for (enum metadata_kind kind = 0; kind < METADATA_LABEL; kind++)
		json_object_set_new(object, metadata_kind_names[kind], json_null());
	json_object_set_new(object, "labels", labels);
	FOR_EACH(entry, metadata->all, metadata->count) {
		AUTO_FREE char *value = metadata_value(metadata, entry);

		json_object_set_new(entry->kind == METADATA_LABEL ? labels : object, entry->key,
				    json_string(value));
	}
	return object;
}

void metadata_read_json(struct metadata *metadata, const json_t *object)
{
	json_t *labels = json_object_get(object, "labels"), *value;
	const char *key;

	for (enum metadata_kind kind = 0; kind < METADATA_LABEL; kind++)
		metadata_add(metadata, kind, NULL,
			     json_string_value(json_object_get(object, metadata_kind_names[kind])));
	json_object_foreach(labels, key, value)
		metadata_add(metadata, METADATA_LABEL, key, json_string_value(value));
}
