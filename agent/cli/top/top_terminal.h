// SPDX-License-Identifier: Apache-2.0
/* Full-screen drawing through ncurses. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum color_pair {
	PAIR_POWER = 1,
	PAIR_WARNING,
};

/* Starts ncurses, and defers log messages until terminal_close(). Logs why if it returns false. */
bool terminal_open(void);
void terminal_close(void);

/* Starts an empty frame at the terminal's current size. */
void terminal_begin_frame(void);
bool terminal_has_unicode(void);
/* The latest log message, or NULL. */
const char *terminal_last_log_message(void);

/* The columns that terminal_draw_text() needs for all of the text. */
int terminal_text_width(const char *text);
/* Escapes control characters. Text that does not fit is cut, and ends with an ellipsis. */
void terminal_draw_text(int line, int column, int width, attr_t style, const char *text);
