// SPDX-License-Identifier: Apache-2.0
#include "agent/output/spreadsheet.h"

#include <string.h>

#include "base/text.h"

/*
 * Quotes do not stop a formula. Where the decimal mark is a comma, spreadsheets split at
 * semicolons, so a cell may start after one. Apostrophes are skipped so that adding one can be
 * undone.
 */
static bool formula_starts_at(const char *text, const char *at)
{
	if (at > text && at[-1] != ';')
		return false;
	at += strspn(at, " '\"");
	return *at && strchr("=+-@", *at);
}

char *text_for_spreadsheet(const char *text)
{
	AUTO_FREE char *visible = text_for_terminal(text);
	char *cell = xcalloc(strlen(visible) + 1, 2), *out = cell;

	for (const char *at = visible; *at; *out++ = *at++)
		if (formula_starts_at(visible, at))
			*out++ = '\'';
	return cell;
}

char *text_from_spreadsheet(const char *cell)
{
	char *text = xcalloc(strlen(cell) + 1, 1), *out = text;

	for (const char *at = cell; *at; at++)
		if (*at != '\'' || !formula_starts_at(cell, at))
			*out++ = *at;
	return text;
}
