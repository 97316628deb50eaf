// SPDX-License-Identifier: Apache-2.0
/* The input is what `list --save` has read, as lines of PATH=CONTENT, or PATH>TARGET for a link. */
#include "hal/save/serials.h"

#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

/* It comes after the input, which cannot make it survive. */
#define SERIAL "\1SN-90210\1"

static void add_entry(struct saved_tree *tree, const char *line)
{
	int length = (int)strcspn(line, "=>");
	const char *data = line + length + !!line[length];

	PUSH(tree->entries, tree->count, tree->capacity) =
		(struct saved_entry){ xasprintf("%.*s", length, line),
				      line[length] == '>' ? S_IFLNK : S_IFREG, xstrdup(data),
				      strlen(data) };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	struct saved_tree tree = {};

	for (char *rest = text; rest;)
		add_entry(&tree, strsep(&rest, "\n"));
	add_entry(&tree, "BAT0/serial_number=" SERIAL);
	add_entry(&tree, "BAT0/manufacturer=of " SERIAL);

	/* That file has only measurements, and is kept as it is. Its path may change below. */
	AUTO_FREE bool *is_kept = xcalloc(tree.count, sizeof(*is_kept));

	for (size_t i = 0; i < tree.count; i++)
		is_kept[i] = strstr(tree.entries[i].path, "energy_value");
	saved_tree_remove_serials(&tree);
	FOR_EACH(entry, tree.entries, tree.count) {
		CHECK(entry->dropped || strlen(entry->data) == entry->size);
		CHECK(!strstr(entry->path, SERIAL));
		CHECK(entry->dropped || !strstr(entry->data, SERIAL) ||
		      is_kept[entry - tree.entries]);
		free(entry->path);
		free(entry->data);
	}
	free(tree.entries);
	return 0;
}
