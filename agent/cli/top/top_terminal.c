// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/top/top_terminal.h"

#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <term.h>
#include <wchar.h>

#include "base/log.h"
#include "base/text.h"

enum {
	MAX_HELD = 20,
	ESCAPE_WAIT_MS = 50,
};

static SCREEN *screen;
static bool unicode;
static char *held[MAX_HELD];
static size_t held_count;

static void defer_log_message(int priority, const char *event, const char *rail,
			      const char *message)
{
	char *line = xasprintf("%s%s", priority == LOG_WARNING ? "warning: " : "", message);

	if (!screen) {
		fprintf(stderr, "railtrace: %s\n", line);
		free(line);
		return;
	}
	/* Keep the first messages, which explain the cause, and the latest, which is shown. */
	if (held_count == MAX_HELD)
		free(held[--held_count]);
	held[held_count++] = line;
}

/* Checks only the locale's name, since a board often lacks the locale that ssh passes on. */
static bool locale_name_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	FOR_EACH(variable, variables, COUNT_OF(variables)) {
		const char *name = getenv(*variable);

		if (name && *name)
			return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
	}
	return false;
}

static bool terminal_can_move_cursor(void)
{
	int cause;

	if (setupterm(NULL, STDOUT_FILENO, &cause) != OK)
		return false;

	bool can = tigetstr("cup");

	del_curterm(cur_term);
	return can;
}

bool terminal_open(void)
{
	screen = terminal_can_move_cursor() ? newterm(NULL, stdout, stdin) : NULL;
	if (!screen) {
		log_error("cannot draw on a terminal of the type '%s'; set TERM, for example to "
			  "xterm",
			  getenv("TERM") ?: "");
		return false;
	}
	unicode = locale_name_is_utf8() && text_equal(nl_langinfo(CODESET), "UTF-8");
	log_redirect(defer_log_message);
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	curs_set(0);
	if (!*(getenv("NO_COLOR") ?: "") && start_color() == OK && use_default_colors() == OK) {
		init_pair(PAIR_POWER, COLOR_CYAN, -1);
		init_pair(PAIR_WARNING, COLOR_RED, -1);
	}
	return true;
}

void terminal_close(void)
{
	endwin();
	delscreen(screen);
	screen = NULL;
	FOR_EACH(line, held, held_count) {
		log_info("%s", *line);
		free(*line);
	}
	held_count = 0;
}

void terminal_begin_frame(void)
{
	struct winsize size = {};

	/* Query the size every frame, since no SIGWINCH comes while the program is suspended. */
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	if (size.ws_row && size.ws_col && is_term_resized(size.ws_row, size.ws_col)) {
		resize_term(size.ws_row, size.ws_col);
		clearok(curscr, true);
	}
	erase();
}

bool terminal_has_unicode(void)
{
	return unicode;
}

const char *terminal_last_log_message(void)
{
	return held_count ? held[held_count - 1] : NULL;
}

/* Converts to wide characters, and escapes those that this terminal cannot show. */
static wchar_t *to_printable_wide_text(const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);
	size_t room = strlen(safe) * strlen("\\x00") + 1, length = 0;
	wchar_t *wide = xcalloc(room, sizeof(*wide));

	for (const char *rest = safe; *rest;) {
		wchar_t next = (unsigned char)*rest;
		int bytes = unicode ? mbtowc(&next, rest, MB_CUR_MAX) : next < 0x80;

		if (bytes > 0 && wcwidth(next) >= 0) {
			wide[length++] = next;
			rest += bytes;
		} else {
			length += (size_t)swprintf(wide + length, room - length, L"\\x%02x",
						   (unsigned char)*rest++);
		}
	}
	return wide;
}

int terminal_text_width(const char *text)
{
	AUTO_FREE wchar_t *wide = to_printable_wide_text(text);

	return wcswidth(wide, wcslen(wide));
}

void terminal_draw_text(int line, int column, int width, attr_t style, const char *text)
{
	AUTO_FREE wchar_t *wide = to_printable_wide_text(text);
	size_t length = wcslen(wide);

	width = MIN(width, COLS - column);
	if (width <= 0)
		return;
	if (wcswidth(wide, length) > width) {
		length = 0;
		for (int used = 0; (used += wcwidth(wide[length])) < width;)
			length++;
		wide[length++] = unicode ? L'…' : L'~';
	}
	wattr_set(stdscr, style, (short)PAIR_NUMBER((int)style), NULL);
	mvaddnwstr(line, column, wide, (int)length);
}
