// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/log_reader.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "base/bytes.h"
#include "hal/logs/layout/labels.h"
#include "hal/logs/reader/table.h"

#define HEAD_LINES 1000
#define HEAD_BYTES (1024 * 1024)
#define TRIAL_BYTES 8192
#define LIVE_ROUNDS 3
/* A live log's layout is tried at each line up to here, and then when the lines have doubled. */
#define EAGER_LINES 64
#define BOM "\xef\xbb\xbf"

static const struct log_format plain_table;

struct log_reader {
	const char *name;
	const struct log_options *options;
	const struct log_handler *handler;
	void *context;

	/* The unfinished line, and its number. */
	struct bytes text;
	uint64_t line;
	bool after_cr, has_non_ascii;
	int64_t now_ns;
	/* The lines held back, as strings, and how many there were at the last attempt to start. */
	struct line *head;
	size_t head_count, head_capacity, head_bytes, filled_lines, tried_lines, lines_at_pause;
	/* NULL until it has started. */
	struct table *table;
	size_t notes_told, warnings_told;
	/* The final error, and why it has not started yet. */
	char *error, *reason;
};

struct log_reader *log_reader_new(const char *name, const struct log_options *options,
				  const struct log_handler *handler, void *context)
{
	struct log_reader *reader = xcalloc(1, sizeof(*reader));

	*reader = (struct log_reader){ name, options, handler, context, .line = 1 };
	return reader;
}

void log_reader_free(struct log_reader *reader)
{
	if (!reader)
		return;
	FOR_EACH(line, reader->head, reader->head_count)
		free((char *)line->text);
	free(reader->head);
	table_free(reader->table);
	bytes_done(&reader->text);
	free(reader->error);
	free(reader->reason);
	free(reader);
}

static char *message(const struct log_reader *reader, uint64_t line, const char *text)
{
	return xasprintf("%s:%" PRIu64 ": %s", reader->name, line, text);
}

/* Passes on the table's new messages, or takes its error. */
static void check_table(struct log_reader *reader)
{
	const struct layout *layout = &reader->table->layout;

	if (layout->error) {
		reader->error = message(reader, layout->error_line, layout->error);
		return;
	}
	while (reader->notes_told < layout->notes.count)
		reader->handler->note(reader->context, LOG_INFO,
				      layout->notes.all[reader->notes_told++]);
	while (reader->warnings_told < layout->warnings.count)
		reader->handler->note(reader->context, LOG_WARNING,
				      layout->warnings.all[reader->warnings_told++]);
}

/* Returns the better of a table and the one that this format makes, and frees the other. */
static struct table *try_format(struct log_reader *reader, struct table *best,
				const struct log_format *format, bool is_whole, bool wins_tie)
{
	struct table *table = table_new(format, reader->options, reader->head, reader->head_count,
					is_whole, reader->handler, reader->context);
	int rank = table->has_data + !table->layout.error;
	bool wins = !best || rank + (wins_tie && rank) > best->has_data + !best->layout.error;

	table_free(wins ? best : table);
	return wins ? table : best;
}

static bool head_matches(const struct log_reader *reader, const struct log_format *format)
{
	FOR_EACH(line, reader->head, reader->head_count)
		if (format_matches(format, line->text))
			return true;
	return false;
}

/* Patterns can be slow on other text, so a format without `match` is tried on a few lines first. */
static bool tail_has_data(const struct log_reader *reader, const struct log_format *format)
{
	size_t first = reader->head_count;

	for (size_t size = 0; first && size < TRIAL_BYTES;)
		size += strlen(reader->head[--first].text);
	if (!first)
		return true;

	struct table *table = table_new(format, reader->options, reader->head + first,
					reader->head_count - first, true, reader->handler, NULL);
	bool has_data = table->has_data;

	table_free(table);
	return has_data;
}

/* Lines such as "P: 5 W" also split at spaces, so a table needs a header, or flags that say so. */
static bool is_surely_table(const struct table *table)
{
	const struct layout *layout = &table->layout;
	bool is_sure =
		table->options.delimiter || (layout->header && !row_has_value(layout->header));

	FOR_EACH(named, table->options.columns, layout->error ? 0 : table->options.column_count)
		is_sure |= isdigit((unsigned char)*named->text) != 0;
	return is_sure && !layout->error;
}

/* Tries the format that matches, then a plain table, then the formats that match any log. */
static struct table *find_table(struct log_reader *reader, bool is_whole)
{
	const struct log_formats *formats = reader->options->formats ?: &(struct log_formats){};
	struct table *best = NULL;

	FOR_EACH(format, formats->all, formats->count) {
		if (formats->is_forced || head_matches(reader, format))
			best = try_format(reader, best, format, is_whole, false);
		/* Once a format has found its data, another reading of it would be a guess. */
		if (best && (best->has_data || formats->is_forced))
			return best;
	}
	best = try_format(reader, best, &plain_table, is_whole, false);
	FOR_EACH(format, formats->all, formats->count)
		if (!format->match_count && format_has_fields(format) &&
		    best->layout.format == &plain_table && !is_surely_table(best) &&
		    tail_has_data(reader, format))
			best = try_format(reader, best, format, is_whole,
					  !best->has_data || !best->layout.header ||
						  row_has_value(best->layout.header));
	return best;
}

static size_t count_rounds(const struct layout *layout)
{
	size_t rounds = 0;

	FOR_EACH_FIRST_RAIL_ROW(row, layout)
		rounds++;
	return rounds;
}

/* With `rounds` of 0, the attempt is the last one. */
__attribute__((noinline)) static void start(struct log_reader *reader, size_t rounds, bool is_whole)
{
	struct table *table = find_table(reader, is_whole);
	const struct layout *layout = &table->layout;
	const char *reason = layout->error;

	reader->tried_lines = reader->filled_lines;
	if (!reason && rounds && (count_rounds(layout) < rounds || labels_are_unclear(layout)))
		reason = "there are too few rows to tell which rails they are of";
	if (reason) {
		free(reader->reason);
		reader->reason = message(reader, layout->error_line ?: reader->line, reason);
		reader->error = rounds ? NULL : xstrdup(reader->reason);
		table_free(table);
		return;
	}
	reader->table = table;
	if (layout->format->name) {
		AUTO_FREE char *note =
			xasprintf("reading it as the format %s%s%s", layout->format->name,
				  layout->format->about ? ": " : "", layout->format->about ?: "");

		reader->handler->note(reader->context, LOG_INFO, note);
	}
	reader->handler->start(reader->context, &table->description);
	table_deliver_first_lines(table);
	check_table(reader);
}

/* Text that is not UTF-8 is read as Latin-1, which instruments use for the µ sign. */
static char *from_latin1(const char *raw)
{
	if (text_is_utf8(raw))
		return NULL;

	char *text = xcalloc(strlen(raw) + 1, 2), *out = text;

	for (const unsigned char *c = (const unsigned char *)raw; *c; c++) {
		if (*c >= 0x80)
			*out++ = (char)(0xc0 | *c >> 6);
		*out++ = (char)(*c >= 0x80 ? *c & 0xbf : *c);
	}
	return text;
}

static bool line_is_wanted(const struct log_reader *reader)
{
	const struct log_options *options = reader->options;

	return reader->line > options->skipped_lines &&
	       (!options->last_line || reader->line <= options->last_line);
}

/* `rest` is what `reader->text` lacks of the line. A whole line of ASCII is used where it lies. */
static void finish_line(struct log_reader *reader, const char *rest, size_t rest_size,
			bool is_unterminated)
{
	size_t size = reader->text.size + rest_size;
	struct line line = { rest, size, reader->line, reader->now_ns, is_unterminated };
	char *converted = NULL;

	if (reader->text.size || reader->has_non_ascii) {
		bytes_append(&reader->text, rest, rest_size);
		*bytes_reserve(&reader->text, 1) = '\0';
		line.text = (char *)reader->text.data;
	}
	if (reader->has_non_ascii) {
		line.text +=
			reader->line == 1 && text_after_prefix(line.text, BOM) ? strlen(BOM) : 0;
		converted = from_latin1(line.text);
		line.text = converted ?: line.text;
		line.size = strlen(line.text);
	}
	if (line_is_wanted(reader) && reader->table) {
		table_add_line(reader->table, &line);
		check_table(reader);
	} else if (line_is_wanted(reader)) {
		line.text = line_copy_text(&line);
		PUSH(reader->head, reader->head_count, reader->head_capacity) = line;
		reader->head_bytes += size + 1 + sizeof(line);
		reader->filled_lines += *line.text != '\0';
		if (reader->filled_lines > HEAD_LINES || reader->head_bytes >= HEAD_BYTES)
			start(reader, 0, false);
	}
	if (converted)
		free(converted);
	reader->line++;
	reader->text.size = 0;
	reader->has_non_ascii = false;
}

/* Returns the first line break or NUL, or `end`. */
static const char *find_line_end(const char *at, const char *end, bool *has_non_ascii)
{
	const uint64_t each_byte = UINT64_MAX / 0xff;

	for (uint64_t word; at < end; at++) {
		/* Skips a word at a time to a byte that is at most a CR, or is not ASCII. */
		for (; end - at > (ptrdiff_t)sizeof(word); at += sizeof(word)) {
			memcpy(&word, at, sizeof(word));
			word = le64toh(word);
			word = (word | (word - each_byte * ('\r' + 1))) & each_byte * 0x80;
			if (word) {
				at += __builtin_ctzll(word) / 8;
				break;
			}
		}
		if (*at == '\n' || *at == '\r' || !*at)
			break;
		*has_non_ascii |= !isascii(*at);
	}
	return at;
}

/* A power cut leaves NULs between two lines of a file, and a serial port adds them anywhere. */
static void take_nul(struct log_reader *reader)
{
	if (reader->options->is_live && reader->text.size)
		bytes_append(&reader->text, "?", 1);
	else if (!reader->options->is_live && line_is_wanted(reader) &&
		 (reader->text.size || !reader->table))
		reader->error = message(reader, reader->line,
					"this is not text; export it from the instrument's program "
					"as CSV, in UTF-8");
}

__attribute__((flatten)) const char *log_reader_feed(struct log_reader *reader, const void *text,
						     size_t size, int64_t now_ns)
{
	const char *at = text, *end = size ? at + size : at;

	reader->now_ns = now_ns;
	while (at < end && !reader->error) {
		const char *from = at;

		at = find_line_end(at, end, &reader->has_non_ascii);

		size_t length = line_is_wanted(reader) ? (size_t)(at - from) : 0;
		bool ends_crlf = reader->after_cr && at == from && *at == '\n';

		reader->after_cr = at < end && *at == '\r';
		if (reader->text.size + length >= MAX_ROW_BYTES) {
			reader->error = message(reader, reader->line,
						"a row has at most 256 KiB; is this a log?");
		} else if (at == end || !*at) {
			bytes_append(&reader->text, from, length);
			if (at < end)
				take_nul(reader);
		} else if (!ends_crlf) {
			finish_line(reader, from, length, false);
		}
		at += at < end;
	}
	if (reader->options->is_live && !reader->table && !reader->error &&
	    reader->filled_lines >= LIVE_ROUNDS &&
	    reader->filled_lines >
		    reader->tried_lines * (reader->filled_lines > EAGER_LINES ? 2 : 1))
		start(reader, LIVE_ROUNDS, false);
	return reader->error;
}

const char *log_reader_try_start(struct log_reader *reader)
{
	if (!reader->table && !reader->error &&
	    (!reader->reason || reader->lines_at_pause < reader->filled_lines))
		start(reader, 1, false);
	reader->lines_at_pause = reader->filled_lines;
	return reader->error ?: reader->table ? NULL : reader->reason;
}

const char *log_reader_end(struct log_reader *reader, bool is_cut)
{
	if (!reader->error && reader->text.size && !is_cut)
		finish_line(reader, "", 0, true);
	if (!reader->error && !reader->table)
		start(reader, 0, true);
	if (!reader->error && reader->table) {
		table_end(reader->table);
		check_table(reader);
	}
	return reader->error;
}

char *log_reader_parse_time(const struct log_reader *reader, const char *text, int64_t *time_ns)
{
	return times_parse_typed(&reader->table->times, text, reader->table->description.first_ns,
				 time_ns);
}
