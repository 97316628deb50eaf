// SPDX-License-Identifier: Apache-2.0
/* Writes JSON as it stands in the page, measures it, and makes it smaller. */
#pragma once

#include <jansson.h>

struct html_list {
	/* An array, or NULL. */
	json_t *rows;
	/* The heaviest rows are kept, in their order. Without it, the first rows are. */
	double (*weight)(const json_t *row);
	/* For messages: what the rows are, and which are kept. */
	const char *what, *which;
	/* How many rows it would have if none were left out. 0 means as many as it has. */
	size_t whole_count;
	/* Set by html_cut_lists(). */
	size_t count_before, bytes_before;
};

/* The text is safe inside a <script> element. */
void html_dump_json(const json_t *value, json_dump_callback_t write, void *context);
size_t html_json_bytes(const json_t *value);
/* Shortens each very long string in the value, and ends it with an ellipsis. */
void html_shorten_strings(json_t *value);
/* Removes rows of at least `bytes` in all, by cutting the largest lists to one size. */
void html_cut_lists(struct html_list *lists, size_t count, size_t bytes);
