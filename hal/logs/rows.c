// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/rows.h"

#include <csv.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"
#include "hal/logs/cell.h"
#include "hal/logs/fields.h"

/* How much of the text each delimiter is tried on. */
#define TRIAL_BYTES (64 * 1024)

struct rows {
	const struct log_format *format;
	bool is_live;
	row_consumer *take;
	void *context;
	struct row *head;
	size_t head_count, head_capacity;
	uint64_t unused_lines;
	const char *error;

	/* If this is NULL, the lines are CSV. */
	struct fields *fields;
	struct csv_parser parser;
	/* The row that is being parsed. Its cells are in `text`, each ended by a NUL. */
	struct row row;
	struct bytes text;
	size_t row_bytes, cell_capacity;
	bool row_ended;
};

static void add_to_head(void *context, const struct row *row)
{
	struct rows *rows = context;
	struct row *copy = &PUSH(rows->head, rows->head_count, rows->head_capacity);

	*copy = *row;
	copy->cells = xcalloc(row->count, sizeof(*row->cells));
	for (size_t i = 0; i < row->count; i++)
		copy->cells[i] = xstrdup(row->cells[i]);
}

/* Between spaces, "# gpu" and "Power (W)" are one heading each. */
static bool continues_cell(const struct rows *rows, const char *cell)
{
	AUTO_FREE char *unit = xasprintf("%.*s", (int)strcspn(cell + 1, ")]"), cell + 1);

	return rows->row.count && (text_equal((char *)rows->text.data, "#") ||
				   (strchr("([", *cell) && unit_parse(unit).quantity));
}

static void on_cell(void *raw, size_t size, void *context)
{
	struct rows *rows = context;

	if (rows_delimiter(rows) == ' ') {
		/* Columns may be aligned with runs of spaces. */
		if (!size)
			return;
		if (continues_cell(rows, raw)) {
			rows->text.data[rows->text.size - 1] = ' ';
			rows->row.count--;
		}
	}

	const char *cell = size ? text_trim(raw) : "";

	bytes_append(&rows->text, cell, strlen(cell) + 1);
	rows->row.count++;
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

static int is_never_space(unsigned char c)
{
	return 0;
}

/*
 * A spreadsheet that opened a file as one column saves each line in quotes. Returns the size of the
 * line without those, and moves `text` past the first. "1,5" may be a number, so it stays.
 */
static size_t strip_line_quotes(const char **text)
{
	size_t size = strlen(*text);

	if (**text != '"' || strchr(*text + 1, '"') != *text + size - 1)
		return size;

	AUTO_FREE char *inner = xasprintf("%.*s", (int)size - 2, *text + 1);
	const char *delimiter = strpbrk(inner, ",;\t");

	if (!delimiter || !strchr(delimiter + 1, *delimiter) || cell_is_value(inner))
		return size;
	++*text;
	return size - 2;
}

struct trial {
	char delimiter;
	long score;
};

/* Spaces also separate words, and then the real delimiter shows in the cells that they make. */
static void score_cell(void *raw, size_t size, void *context)
{
	struct trial *trial = context;
	const char *cell = size ? raw : "";

	if (trial->delimiter != ' ')
		trial->score += cell_is_value(cell);
	else if (size && !strchr(",;|\t", cell[size - 1]) && cell_is_value(cell))
		trial->score++;
	else
		trial->score -= strpbrk(cell, ",;|\t") != NULL;
}

/* Picks the delimiter that yields most numbers. A comma loses ties, as it may be a decimal mark. */
static char find_delimiter(const struct line *lines, size_t count)
{
	struct trial best = { ',' };

	for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) {
		struct trial trial = { *delimiter };
		struct csv_parser parser;
		size_t size = 0;

		start_parser(&parser, *delimiter);
		if (*delimiter == ' ')
			csv_set_space_func(&parser, is_never_space);
		for (size_t i = 0; i < count && size < TRIAL_BYTES; i++) {
			const char *text = lines[i].text;
			size_t length = strip_line_quotes(&text);

			size += csv_parse(&parser, text, length, score_cell, NULL, &trial);
			csv_parse(&parser, "\n", 1, score_cell, NULL, &trial);
		}
		csv_free(&parser);
		if (trial.score > best.score + (*delimiter == ' ' ? best.score / 2 : 0))
			best = trial;
	}
	return best.delimiter;
}

static void finish_row(struct rows *rows)
{
	struct row *row = &rows->row;
	char *cell = (char *)rows->text.data;
	bool is_blank = true;

	if (row->count > rows->cell_capacity)
		row->cells =
			xreallocarray(row->cells, rows->cell_capacity = row->count, sizeof(cell));
	for (size_t i = 0; i < row->count; i++, cell += strlen(cell) + 1) {
		row->cells[i] = cell;
		/* A line of dashes is blank too, as is the Ctrl-Z that ends a DOS file. */
		is_blank = is_blank && !cell[strspn(cell, "-=\x1a")];
	}
	if (!is_blank)
		rows->take(rows->context, row);
	*row = (struct row){ .cells = row->cells, .after_blank = is_blank };
	rows->text.size = rows->row_bytes = 0;
	rows->row_ended = false;
}

static void add_csv_line(struct rows *rows, const struct line *line)
{
	const char *text = line->text;
	size_t size = rows->row_bytes ? strlen(text) : strip_line_quotes(&text);

	if (!rows->row_bytes) {
		rows->row.line = line->number;
		rows->row.arrival_ns = line->arrival_ns;
	}
	rows->row.is_unterminated = line->is_unterminated;
	rows->row_bytes += size + 1;
	if (rows->row_bytes > MAX_ROW_BYTES) {
		rows->error = "a row has at most 256 KiB; is a quote left open here?";
		return;
	}
	csv_parse(&rows->parser, text, size, on_cell, on_row_end, rows);
	csv_parse(&rows->parser, "\n", 1, on_cell, on_row_end, rows);
	/* A stray quote must not swallow a live log's next rows. */
	if (!rows->row_ended && rows->is_live)
		csv_fini(&rows->parser, on_cell, on_row_end, rows);
	if (rows->row_ended)
		finish_row(rows);
}

static bool is_ignored(const struct rows *rows, const struct line *line)
{
	return rows->format->ignored_lines &&
	       format_search(rows->format->ignored_lines, line->text, 0, NULL, 0);
}

void rows_add_line(struct rows *rows, const struct line *line)
{
	if (rows->error)
		return;
	if (line && is_ignored(rows, line))
		rows->unused_lines++;
	else if (rows->fields)
		rows->unused_lines +=
			!fields_add_line(rows->fields, line, rows->take, rows->context);
	else if (line)
		add_csv_line(rows, line);
	else if (rows->row_bytes)
		rows->error = "a quote is never closed; close or remove it";
}

struct rows *rows_new(const struct log_format *format, char delimiter, bool is_live,
		      const struct line *lines, size_t count, struct warnings *warnings)
{
	struct rows *rows = xcalloc(1, sizeof(*rows));

	*rows = (struct rows){ format, is_live, add_to_head, rows };
	start_parser(&rows->parser, ',');
	if (format_has_fields(format)) {
		rows->fields = fields_new(format, warnings);
		FOR_EACH(line, lines, count)
			if (!is_ignored(rows, line))
				fields_add_line(rows->fields, line, NULL, NULL);
		fields_freeze_columns(rows->fields, add_to_head, rows);
	} else {
		if (format->header)
			add_csv_line(rows, &(struct line){ format->header, 1 });
		csv_set_delim(&rows->parser,
			      (unsigned char)(delimiter ?: find_delimiter(lines, count)));
	}
	FOR_EACH(line, lines, count)
		rows_add_line(rows, line);
	return rows;
}

void rows_free(struct rows *rows)
{
	if (!rows)
		return;
	FOR_EACH(row, rows->head, rows->head_count) {
		FOR_EACH(cell, row->cells, row->count)
			free(*cell);
		free(row->cells);
	}
	free(rows->head);
	free(rows->row.cells);
	fields_free(rows->fields);
	csv_free(&rows->parser);
	bytes_done(&rows->text);
	free(rows);
}

const struct row *rows_head(const struct rows *rows, size_t *count)
{
	*count = rows->head_count;
	return rows->head;
}

char rows_delimiter(const struct rows *rows)
{
	return (char)(rows->fields ? 0 : rows->parser.delim_char);
}

uint64_t rows_unused_lines(const struct rows *rows)
{
	return rows->unused_lines;
}

const char *rows_error(const struct rows *rows, uint64_t *line)
{
	*line = rows->row.line;
	return rows->error;
}

void rows_set_consumer(struct rows *rows, row_consumer *take, void *context)
{
	rows->take = take;
	rows->context = context;
}

bool row_is_comment(const struct row *row)
{
	const char *first = row->cells[0];

	/* Except what a spreadsheet saves for a formula that failed, or a cell that is too narrow.
	 */
	return *first == '#' &&
	       !text_is_one_of(first, "#N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL!") &&
	       !(row->count > 1 && text_after_prefix(first, "###"));
}

bool row_has_value(const struct row *row)
{
	FOR_EACH(cell, row->cells, row->count)
		if (cell_is_reading(*cell))
			return true;
	return false;
}
