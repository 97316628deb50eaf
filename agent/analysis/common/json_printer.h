// SPDX-License-Identifier: Apache-2.0
/* Prints a JSON object whose lists are too long for memory, as Jansson would print all of it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct json_printer;

/* Calls json_print_row() for each row of the list with that key, if it has any. */
typedef void json_row_source(const void *context, const char *key, struct json_printer *printer);

/* Asks `rows` to fill each empty array that is a member of the object. Ends with a newline. */
void json_print_with_rows(const json_t *object, json_row_source *rows, const void *context,
			  FILE *out);
/* Frees the row. Returns false once the output has failed. */
bool json_print_row(struct json_printer *printer, json_t *row);
