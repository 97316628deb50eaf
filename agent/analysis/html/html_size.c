// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_size.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

/* Significant digits. The page displays four. */
#define DIGITS 7
#define MAX_STRING_BYTES 2000

struct writer {
	json_dump_callback_t write;
	void *context;
};

/* '<' is the only character that is unsafe in JSON inside a <script> element. */
static int write_escaped(const char *text, size_t size, void *context)
{
	static const char escape[] = "\\u003c";
	const struct writer *writer = context;
	const char *end = text + size;

	for (const char *at; (at = memchr(text, '<', (size_t)(end - text))); text = at + 1) {
		writer->write(text, (size_t)(at - text), writer->context);
		writer->write(escape, strlen(escape), writer->context);
	}
	return writer->write(text, (size_t)(end - text), writer->context);
}

void html_dump_json(const json_t *value, json_dump_callback_t write, void *context)
{
	json_dump_callback(value, write_escaped, &(struct writer){ write, context },
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
}

static int count_bytes(const char *text, size_t size, void *total)
{
	*(size_t *)total += size;
	return 0;
}

size_t html_json_bytes(const json_t *value)
{
	size_t total = 0;

	html_dump_json(value, count_bytes, &total);
	return total;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the JSON that we build
void html_shorten_strings(json_t *value)
{
	const char *key;
	json_t *child;
	size_t i;

	json_array_foreach(value, i, child)
		html_shorten_strings(child);
	json_object_foreach(value, key, child)
		html_shorten_strings(child);
	if (json_string_length(value) > MAX_STRING_BYTES) {
		AUTO_FREE char *start =
			text_to_valid_utf8(json_string_value(value), MAX_STRING_BYTES - 3);
		AUTO_FREE char *text = xasprintf("%s...", start);

		json_string_set(value, text);
	}
}

struct ranked_row {
	json_t *row;
	size_t position;
	double weight;
};

static int by_position(const void *first, const void *second)
{
	const struct ranked_row *a = first, *b = second;

	return COMPARE(a->position, b->position);
}

static int heaviest_first(const void *first, const void *second)
{
	const struct ranked_row *a = first, *b = second;

	return COMPARE(b->weight, a->weight) ?: by_position(a, b);
}

static void cut_list(const struct html_list *list, size_t max_bytes)
{
	AUTO_FREE struct ranked_row *ranked = xcalloc(list->count_before, sizeof(*ranked));
	json_t *all = json_copy(list->rows), *row;
	size_t i, kept = 0, bytes = strlen("[");

	json_array_foreach(all, i, row)
		ranked[i] = (struct ranked_row){ row, i, list->weight ? list->weight(row) : 0 };
	SORT(ranked, list->count_before, heaviest_first);
	for (; kept < list->count_before; kept++) {
		bytes += html_json_bytes(ranked[kept].row) + strlen(",");
		if (bytes > max_bytes)
			break;
	}
	SORT(ranked, kept, by_position);
	json_array_clear(list->rows);
	FOR_EACH(each, ranked, kept)
		json_array_append(list->rows, each->row);
	json_decref(all);
}

static size_t bytes_above(const struct html_list *lists, size_t count, size_t max_bytes)
{
	size_t bytes = 0;

	FOR_EACH(list, lists, count)
		bytes += list->bytes_before - MIN(list->bytes_before, max_bytes);
	return bytes;
}

void html_cut_lists(struct html_list *lists, size_t count, size_t bytes)
{
	size_t largest = 0;

	FOR_EACH(list, lists, count) {
		list->count_before = json_array_size(list->rows);
		list->bytes_before = list->count_before ? html_json_bytes(list->rows) : 0;
		largest = MAX(largest, list->bytes_before);
	}

	size_t max_bytes = COUNT_WHILE(size, largest, bytes_above(lists, count, size + 1) >= bytes);

	FOR_EACH(list, lists, count)
		if (list->bytes_before > max_bytes)
			cut_list(list, max_bytes);
}
