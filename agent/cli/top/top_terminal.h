// SPDX-License-Identifier: Apache-2.0
/* The terminal, taken over through ncurses. There is only one. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum ink {
	INK_POWER = 1,
	INK_WARNING,
};

/* Logs why if it gives false. Until it is closed, log messages are held back. */
bool terminal_open(void);
void terminal_close(void);

/* Starts an empty picture, at the size that the terminal has now. */
void terminal_begin(void);
bool terminal_has_unicode(void);
/* The latest log message, or NULL. */
const char *terminal_message(void);

/* The columns that terminal_put() needs for all of the text. */
int terminal_width(const char *text);
/* Control characters are shown, never obeyed. Text that does not fit ends in a sign of that. */
void terminal_put(int line, int column, int width, attr_t style, const char *text);
