// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/json_printer.h"

#include <string.h>

#include "agent/output/formatting.h"
#include "base/bytes.h"

struct json_printer {
	FILE *out;
	/* Jansson hands over a few bytes at a time, and stdio is slow at that. */
	struct bytes text;
	/* How deep the current value lies, and whether the current list has a row yet. */
	size_t depth;
	bool has_rows;
};

/* Jansson escapes a newline in a string, so each one here starts a line. */
static int append_indented(const char *text, size_t size, void *context)
{
	struct json_printer *printer = context;
	size_t indent = printer->depth * JSON_PRINT_INDENT;
	uint8_t *to = bytes_reserve(&printer->text, size * (1 + indent));

	for (size_t i = 0; i < size; i++) {
		*to++ = (uint8_t)text[i];
		if (text[i] == '\n')
			to = (uint8_t *)memset(to, ' ', indent) + indent;
	}
	printer->text.size = (size_t)(to - printer->text.data);
	return 0;
}

static void append_text(struct json_printer *printer, const char *text)
{
	append_indented(text, strlen(text), printer);
}

static void append_value(struct json_printer *printer, const json_t *value)
{
	json_dump_callback(value, append_indented, printer, JSON_PRINT_FLAGS | JSON_ENCODE_ANY);
}

static void write_text(struct json_printer *printer)
{
	(void)fwrite(printer->text.data, 1, printer->text.size, printer->out);
	printer->text.size = 0;
}

bool json_print_row(struct json_printer *printer, json_t *row)
{
	append_text(printer, printer->has_rows ? ",\n" : "\n");
	append_value(printer, row);
	write_text(printer);
	printer->has_rows = true;
	json_decref(row);
	return !ferror(printer->out);
}

static void append_list(struct json_printer *printer, const char *key, json_row_source *rows,
			const void *context)
{
	append_text(printer, "[");
	printer->has_rows = false;
	printer->depth++;
	rows(context, key, printer);
	printer->depth--;
	append_text(printer, printer->has_rows ? "\n]" : "]");
}

void json_print_with_rows(const json_t *object, json_row_source *rows, const void *context,
			  FILE *out)
{
	struct json_printer printer = { out, .depth = 1 };
	const char *key, *separator = "\n";
	json_t *value;

	append_text(&printer, "{");
	json_object_foreach((json_t *)object, key, value) {
		json_t *name = json_string(key);

		append_text(&printer, separator);
		append_value(&printer, name);
		append_text(&printer, ": ");
		if (json_is_array(value) && !json_array_size(value))
			append_list(&printer, key, rows, context);
		else
			append_value(&printer, value);
		json_decref(name);
		separator = ",\n";
	}
	printer.depth = 0;
	append_text(&printer, "\n}\n");
	write_text(&printer);
	bytes_done(&printer.text);
}
