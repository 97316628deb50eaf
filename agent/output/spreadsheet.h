// SPDX-License-Identifier: Apache-2.0
/* Keeps a spreadsheet from running a name as a formula. The caller frees each result. */
#pragma once

/* Escapes as for a terminal, and puts an apostrophe wherever a formula could start. */
char *text_for_spreadsheet(const char *text);
/* Removes those apostrophes. */
char *text_from_spreadsheet(const char *cell);
