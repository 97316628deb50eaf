// SPDX-License-Identifier: Apache-2.0
/* Where and of what a measurement was made: host, kernel, command and the user's labels. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define MAX_LABELS 32
#define MAX_LABEL_KEY_BYTES 64
#define MAX_LABEL_VALUE_BYTES 200
/* A longer value is shortened, so that its event fits the smallest block. */
#define METADATA_MAX_VALUE_BYTES 2000

enum metadata_kind {
	METADATA_HOST,
	METADATA_KERNEL,
	METADATA_COMMAND,
	METADATA_LABEL,
	METADATA_KIND_COUNT,
};

extern const char *const metadata_kind_names[METADATA_KIND_COUNT];

struct metadata_entry {
	enum metadata_kind kind;
	/* A label's key. For the other kinds, the kind's name. */
	char *key;
	char *value;
};

/* A zeroed struct is empty. A merged trace may have several values for one key. */
struct metadata {
	/* Sorted by kind, key and value. */
	struct metadata_entry *all;
	size_t count;
};

void metadata_done(struct metadata *metadata);
/* Returns METADATA_KIND_COUNT if the name is unknown or NULL. */
enum metadata_kind metadata_kind_from_name(const char *name);
/* Copies the text. Only a label needs a key. Ignores a repeat, and an entry that is incomplete. */
void metadata_add(struct metadata *metadata, enum metadata_kind kind, const char *key,
		  const char *value);
/*
 * Returns the values for the entry's kind and key, joined by commas, or NULL. The caller frees it.
 */
char *metadata_value(const struct metadata *metadata, const struct metadata_entry *entry);
/* Whether the entry, which is one of `metadata`, is the first with its kind and key. */
bool metadata_is_first_of_key(const struct metadata *metadata, const struct metadata_entry *entry);

/* docs/reference/metadata.md lists the keys. The caller owns the result. */
json_t *metadata_json(const struct metadata *metadata);
/* Adds what metadata_json() wrote, and skips anything else. */
void metadata_read_json(struct metadata *metadata, const json_t *object);
