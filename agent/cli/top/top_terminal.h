// SPDX-License-Identifier: Apache-2.0
/* Full-screen drawing through ncurses. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum color_pair {
	PAIR_POWER = 1,
	PAIR_WARNING,
};

/* Logs why if it returns false. Log messages are then held until terminal_close(). */
bool terminal_open(void);
void terminal_close(void);

/* Starts an empty frame at the terminal's current size. */
void terminal_begin(void);
bool terminal_has_unicode(void);
/* The latest log message, or NULL. */
const char *terminal_message(void);

/* The columns that terminal_put() needs for all of the text. */
int terminal_width(const char *text);
/* Escapes control characters. Text that does not fit is cut, and ends with an ellipsis. */
void terminal_put(int line, int column, int width, attr_t style, const char *text);
