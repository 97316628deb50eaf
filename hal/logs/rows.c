// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/rows.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/logs/cell.h"

enum {
	MAX_ROW_BYTES = 256 * 1024,
	HEAD_ROWS = 1000,
	HEAD_BYTES = 1024 * 1024,
	/* How much of the text each delimiter is tried on. */
	TRIAL_BYTES = 64 * 1024,
};

struct rows {
	const char *name;
	struct text_file file;
	struct csv_parser parser;
	/* The text that has been read, and how many bytes of it have been parsed. */
	struct bytes text;
	size_t parsed;
	uint64_t line, skipped_lines, total_bytes;
	bool after_cr, ended;

	/* The row that is being parsed, or that was returned last. */
	struct row row;
	size_t row_bytes, row_capacity;
	bool row_ended;
	struct row *head;
	size_t head_count, head_returned;
};

int rows_error(const struct rows *rows, uint64_t line, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGS(format);

	log_error("%s:%" PRIu64 ": %s", rows->name, line, message);
	return -EINVAL;
}

static void row_done(struct row *row)
{
	FOR_EACH(cell, row->cells, row->count)
		free(*cell);
	free(row->cells);
	*row = (struct row){};
}

/* Text that is not UTF-8 is read as Latin-1, which instruments use for the µ sign. */
static char *cell_text(const char *raw)
{
	const unsigned char *c = (const unsigned char *)raw;

	while (*c && *c < 0x80)
		c++;
	if (!*c || text_is_utf8(raw))
		return text_trim(xstrdup(raw));

	char *text = xcalloc(strlen(raw) + 1, 2), *out = text;

	for (c = (const unsigned char *)raw; *c; c++) {
		if (*c >= 0x80)
			*out++ = (char)(0xc0 | *c >> 6);
		*out++ = (char)(*c >= 0x80 ? *c & 0xbf : *c);
	}
	return text_trim(text);
}

static void on_cell(void *raw, size_t size, void *context)
{
	struct rows *rows = context;

	/* Skip the empty cells between columns that are aligned with runs of spaces. */
	if (size || rows_delimiter(rows) != ' ')
		PUSH(rows->row.cells, rows->row.count, rows->row_capacity) =
			cell_text(size ? raw : "");
}

static void on_row_end(int terminator, void *context)
{
	((struct rows *)context)->row_ended = true;
}

static void start_parser(struct csv_parser *parser, char delimiter)
{
	csv_init(parser, CSV_APPEND_NULL | CSV_REPALL_NL);
	csv_set_delim(parser, (unsigned char)delimiter);
}

static void count_value(void *raw, size_t size, void *count)
{
	*(size_t *)count += size && cell_is_value(raw);
}

/* Picks the delimiter that yields most numbers. A comma loses ties, as it may be a decimal mark. */
static char find_delimiter(const struct bytes *text)
{
	char best = ',';
	size_t most = 0;

	for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) {
		struct csv_parser parser;
		size_t count = 0;

		start_parser(&parser, *delimiter);
		csv_parse(&parser, text->data, text->size, count_value, NULL, &count);
		csv_fini(&parser, count_value, NULL, &count);
		csv_free(&parser);
		/* Spaces also separate the words of titles, so they must win by a clear margin. */
		if (count > (*delimiter == ' ' ? most + most / 2 : most)) {
			best = *delimiter;
			most = count;
		}
	}
	return best;
}

static int read_more(struct rows *rows)
{
	int result = text_file_read(&rows->file, &rows->text);

	if (result == -EILSEQ)
		log_error("%s is not plain UTF-16; save it as UTF-8", rows->name);
	else if (result < 0)
		log_error("cannot read %s: %s", rows->name, strerror(-result));
	return result;
}

/* The parser gets a line at a time, so that each row's line is known. */
static int parse_line(struct rows *rows)
{
	const uint8_t *start = rows->text.data + rows->parsed, *at = start;
	const uint8_t *last = rows->text.data + rows->text.size - 1;

	while (at < last && *at && *at != '\n' && *at != '\r')
		at++;
	if (!*at)
		return rows_error(rows, rows->line,
				  "this is not text; export it from the instrument's program as "
				  "CSV, in UTF-8");

	size_t size = (size_t)(at - start) + 1;
	bool ends_crlf = rows->after_cr && *start == '\n';

	rows->parsed += size;
	rows->after_cr = *at == '\r';
	if (ends_crlf)
		return 0;
	if (rows->line > rows->skipped_lines) {
		rows->row.line = rows->row.line ?: rows->line;
		rows->row_bytes += size;
		rows->total_bytes += size;
		if (rows->row_bytes > MAX_ROW_BYTES ||
		    csv_parse(&rows->parser, start, size, on_cell, on_row_end, rows) != size)
			return rows_error(rows, rows->row.line,
					  "a row has at most 256 KiB; is a quote left open here?");
	}
	rows->line += *at == '\n' || *at == '\r';
	return 0;
}

static int parse_end(struct rows *rows)
{
	rows->ended = true;
	/* Drop the unfinished line, since its last number may be cut off. */
	if (rows->file.interrupted) {
		row_done(&rows->row);
		return 0;
	}
	rows->row.is_unterminated = true;
	csv_set_opts(&rows->parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
	if (csv_fini(&rows->parser, on_cell, on_row_end, rows) == 0)
		return 0;
	return rows_error(rows, rows->row.line, "a quote is never closed; close or remove it");
}

/* A line of dashes under the header is blank too, as is the Ctrl-Z that ends a DOS file. */
static bool is_blank(const struct row *row)
{
	FOR_EACH(cell, row->cells, row->count)
		if ((*cell)[strspn(*cell, "-=\x1a")])
			return false;
	return true;
}

static int parse_row(struct rows *rows)
{
	for (bool after_blank = false; !rows->ended; after_blank = true) {
		row_done(&rows->row);
		rows->row_bytes = rows->row_capacity = 0;
		for (rows->row_ended = false; !rows->row_ended && !rows->ended;) {
			int result;

			if (rows->parsed < rows->text.size) {
				result = parse_line(rows);
			} else {
				rows->parsed = rows->text.size = 0;
				result = read_more(rows) ?: parse_end(rows);
			}
			if (result < 0)
				return result;
		}
		rows->row.after_blank = after_blank;
		if (!is_blank(&rows->row))
			return 1;
	}
	return 0;
}

struct rows *rows_open(FILE *in, const char *name, char delimiter, uint64_t skipped_lines)
{
	struct rows *rows = xcalloc(1, sizeof(*rows));
	int result;

	*rows = (struct rows){ name, { in }, .line = 1, .skipped_lines = skipped_lines };
	while ((result = read_more(rows)) > 0 && rows->text.size < TRIAL_BYTES)
		;
	start_parser(&rows->parser, (char)(delimiter ?: find_delimiter(&rows->text)));
	while (result >= 0 && rows->head_count < HEAD_ROWS && rows->total_bytes < HEAD_BYTES &&
	       (result = parse_row(rows)) > 0) {
		APPEND(rows->head, rows->head_count) = rows->row;
		rows->row = (struct row){};
	}
	if (result >= 0)
		return rows;
	rows_free(rows);
	return NULL;
}

void rows_free(struct rows *rows)
{
	if (!rows)
		return;
	FOR_EACH(row, rows->head, rows->head_count)
		row_done(row);
	free(rows->head);
	row_done(&rows->row);
	csv_free(&rows->parser);
	bytes_done(&rows->text);
	text_file_done(&rows->file);
	free(rows);
}

char rows_delimiter(const struct rows *rows)
{
	return (char)rows->parser.delim_char;
}

bool rows_were_interrupted(const struct rows *rows)
{
	return rows->file.interrupted;
}

const struct row *rows_head(const struct rows *rows, size_t *count)
{
	*count = rows->head_count;
	return rows->head;
}

int rows_next(struct rows *rows, const struct row **row)
{
	if (rows->head_returned < rows->head_count) {
		*row = &rows->head[rows->head_returned++];
		return 1;
	}
	*row = &rows->row;
	return parse_row(rows);
}

bool row_is_comment(const struct row *row)
{
	const char *first = row->cells[0];
	/* What a spreadsheet saves for a formula that failed, or a cell that is too narrow. */
	bool is_error = text_is_one_of(first, "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!") ||
			(row->count > 1 && text_after(first, "###"));

	return *first == '#' && !is_error;
}
