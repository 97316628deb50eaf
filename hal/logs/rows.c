// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/rows.h"

#include <csv.h>
#include <string.h>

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
	/* The row that is being parsed. Its cells are in `text`, and no longer than its lines. */
	struct row row;
	char *text, *text_end;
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
static bool continues_cell(const struct row *row, const char *cell)
{
	if (!row->count || (*cell != '(' && *cell != '['))
		return row->count && text_equal(row->cells[0], "#");

	AUTO_FREE char *unit = xasprintf("%.*s", (int)strcspn(cell + 1, ")]"), cell + 1);

	return text_equal(row->cells[0], "#") || unit_parse(unit).quantity;
}

static bool is_space(char c)
{
	return c <= ' ' && (c == ' ' || c == '\t' || c == '\n');
}

/* The cell is in the rows' `text`, after the previous one. */
static void add_cell(struct rows *rows, char *cell, char *end)
{
	struct row *row = &rows->row;

	while (end > cell && is_space(end[-1]))
		end--;
	*end = '\0';
	while (is_space(*cell))
		cell++;
	if (rows->parser.delim_char == ' ' && continues_cell(row, cell)) {
		char *previous_end = strchr(row->cells[row->count - 1], '\0');

		*previous_end = ' ';
		memmove(previous_end + 1, cell, (size_t)(end - cell) + 1);
	} else {
		PUSH(row->cells, row->count, rows->cell_capacity) = cell;
	}
}

/* Columns may be aligned with runs of spaces. */
static bool is_padding(const struct rows *rows, size_t cell_size)
{
	return !cell_size && rows->parser.delim_char == ' ';
}

static void on_cell(void *raw, size_t size, void *context)
{
	struct rows *rows = context;
	char *cell = rows->text_end;

	if (is_padding(rows, size))
		return;
	rows->text_end += size + 1;
	add_cell(rows, cell, size ? mempcpy(cell, raw, size) : cell);
}

/* Returns the delimiter after the cell, or NULL if its quotes do more than enclose it. */
__attribute__((flatten, noinline)) static char *
add_padded_or_quoted_cell(struct rows *rows, char *cell, char *line_end)
{
	char delimiter = *line_end;

	while (cell < line_end && is_space(*cell) && (*cell != delimiter || delimiter == ' '))
		cell++;

	bool is_quoted = *cell == '"';
	char *end = memchr(cell + is_quoted, is_quoted ? '"' : delimiter,
			   (size_t)(line_end - cell) + !is_quoted);

	if (!end || end[is_quoted] != delimiter)
		return NULL;
	cell += is_quoted;
	if (!is_padding(rows, (size_t)(end - cell)))
		add_cell(rows, cell, end);
	return end + is_quoted;
}

/*
 * Splits a line several times as fast as libcsv. Returns false, with no cells added, if it has
 * quotes that do more than enclose a whole cell.
 */
static bool split_simple_line(struct rows *rows, const char *text, size_t size)
{
	char delimiter = (char)rows->parser.delim_char, *cell = rows->text,
	     *line_end = mempcpy(cell, text, size);

	*line_end = delimiter;
	for (char *end; cell <= line_end; cell = end + 1) {
		for (end = cell; *end != delimiter;)
			end++;
		if (*cell > '"' && end > cell && end[-1] > ' ' && delimiter != ' ') {
			/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): PUSH allocates. */
			PUSH(rows->row.cells, rows->row.count, rows->cell_capacity) = cell;
			*end = '\0';
		} else if (!(end = add_padded_or_quoted_cell(rows, cell, line_end))) {
			rows->row.count = 0;
			return false;
		}
	}
	return true;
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
static size_t strip_line_quotes(const char **text, size_t size)
{
	if (!size || **text != '"' || memchr(*text + 1, '"', size - 1) != *text + size - 1)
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
			size_t length = strip_line_quotes(&text, lines[i].size);

			size += csv_parse(&parser, text, length, score_cell, NULL, &trial);
			csv_parse(&parser, "\n", 1, score_cell, NULL, &trial);
		}
		csv_free(&parser);
		if (trial.score > best.score + (*delimiter == ' ' ? best.score / 2 : 0))
			best = trial;
	}
	return best.delimiter;
}

/* A line of dashes is blank too, as is the Ctrl-Z that ends a DOS file. */
static bool row_is_blank(const struct row *row)
{
	FOR_EACH(cell, row->cells, row->count)
		if (is_digit(**cell) || (*cell)[strspn(*cell, "-=\x1a")])
			return false;
	return true;
}

static void finish_row(struct rows *rows)
{
	struct row *row = &rows->row;
	bool is_blank = row_is_blank(row);

	if (!is_blank)
		rows->take(rows->context, row);
	row->count = rows->row_bytes = 0;
	row->after_blank = is_blank;
}

/* Returns whether the line ends a row. */
static bool parse_with_libcsv(struct rows *rows, const char *text, size_t size, bool is_first)
{
	if (is_first)
		rows->text_end = rows->text;
	rows->row_ended = false;
	csv_parse(&rows->parser, text, size, on_cell, on_row_end, rows);
	csv_parse(&rows->parser, "\n", 1, on_cell, on_row_end, rows);
	/* A stray quote must not swallow a live log's next rows. */
	if (!rows->row_ended && rows->is_live)
		csv_fini(&rows->parser, on_cell, on_row_end, rows);
	return rows->row_ended;
}

static void add_csv_line(struct rows *rows, const struct line *line)
{
	const char *text = line->text;
	bool is_first = !rows->row_bytes;
	size_t size = is_first ? strip_line_quotes(&text, line->size) : line->size;

	if (is_first) {
		rows->row.line = line->number;
		rows->row.arrival_ns = line->arrival_ns;
	}
	rows->row.is_unterminated = line->is_unterminated;
	rows->row_bytes += size + 1;
	if (rows->row_bytes > MAX_ROW_BYTES) {
		rows->error = "a row has at most 256 KiB; is a quote left open here?";
		return;
	}
	if ((is_first && split_simple_line(rows, text, size)) ||
	    parse_with_libcsv(rows, text, size, is_first))
		finish_row(rows);
}

static bool is_ignored(const struct rows *rows, const struct line *line)
{
	if (!rows->format->ignored_lines)
		return false;

	AUTO_FREE char *text = line_copy_text(line);

	return format_search(rows->format->ignored_lines, text, 0, NULL, 0);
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
		rows->text = xreallocarray(NULL, MAX_ROW_BYTES, 1);
		if (format->header)
			add_csv_line(rows,
				     &(struct line){ format->header, strlen(format->header), 1 });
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
	free(rows->text);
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

	/*
	 * Except what a spreadsheet saves for a formula that failed, or a cell that is too narrow.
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
