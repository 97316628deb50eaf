// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/values.h"

#include <string.h>

#include "hal/logs/layout/choices.h"
#include "hal/logs/layout/labels.h"

/* SCPI instruments write 9.9E37 for an overload, and 9.91E37 for no reading. */
#define OVERLOAD 9e37
/* A number that may be an error code is one if it is this many times the largest other reading. */
#define CODE_RATIO 4

enum code {
	CODE_NONE,
	CODE_POSSIBLE,
	CODE_CERTAIN,
};

/* Returns an error message, or NULL if the number is a time with another decimal mark. */
__attribute__((noinline)) static char *retry_number(struct values *values, const char *cell,
						    const struct column *column,
						    enum number_status status,
						    struct number *number)
{
	/* Programs such as perf follow the locale in their readings, but not in their times. */
	if (status == NUMBER_OTHER_MARK && column->heading.quantity == QUANTITY_TIME &&
	    !values->notation.given)
		status = number_parse(cell, &(struct notation){}, number);
	switch (status) {
	case NUMBER_OK:
		return NULL;
	case NUMBER_AMBIGUOUS:
		return xasprintf("'%.60s' in %s could be a fraction or thousands; say which mark "
				 "is the decimal one with --decimal point or --decimal comma",
				 cell, column->label);
	case NUMBER_OTHER_MARK:
		return xasprintf("'%.60s' in %s does not have the decimal %s of the other numbers; "
				 "write them all one way",
				 cell, column->label,
				 values->notation.decimal_mark == ',' ? "comma" : "point");
	default:
		return xasprintf(
			"'%.60s' in %s is not a number; correct it, or %s", cell, column->label,
			column->heading.quantity < QUANTITY_POWER ? "remove the row"
								  : "leave it blank for a gap");
	}
}

char *values_parse_number(struct values *values, const struct row *row, const struct column *column,
			  struct number *number)
{
	const char *cell = row_cell(row, column->index);
	enum number_status status = number_parse(cell, &values->notation, number);

	return status == NUMBER_OK ? NULL : retry_number(values, cell, column, status, number);
}

/* For an amount whose unit may not be that of its heading. */
__attribute__((noinline)) static char *find_unit(const struct values *values, const struct row *row,
						 const struct column *column,
						 enum quantity quantity,
						 const struct number *number, struct unit *unit)
{
	if (column->units) {
		const char *cell = row_cell(row, column->units->index);

		*unit = labels_unit(cell);
		if (unit->quantity != quantity)
			return xasprintf("'%.60s' in %s is not a unit of %s; correct it, or choose "
					 "the rows with --rows",
					 cell, column->units->label, quantity_name(quantity));
	}
	if (number->unit.quantity)
		*unit = number->unit;
	if (unit->quantity == quantity)
		return NULL;
	if (unit->quantity)
		return xasprintf("%s holds %s here, and not %s; correct the cell", column->label,
				 quantity_phrase(unit->quantity), quantity_phrase(quantity));

	/* Its first cell had a unit. */
	if (column_has_unit(column))
		return xasprintf("'%.60s' in %s has no known unit; write one after it, or add "
				 ":UNIT to the flag that names the column",
				 row_cell(row, column->index), column->label);

	AUTO_FREE char *flags = choices_suggest_unit_flags(values->layout, column);

	return xasprintf("%s has no known unit, such as %s; fill in the units in %s", column->label,
			 quantity_units(quantity), flags);
}

char *values_parse_amount(struct values *values, const struct row *row, const struct column *column,
			  enum quantity quantity, struct number *number, struct unit *unit)
{
	char *problem = values_parse_number(values, row, column, number);

	if (problem || (!column->units && !number->unit.quantity && unit->quantity == quantity))
		return problem;
	return find_unit(values, row, column, quantity, number, unit);
}

static bool is_listed(const struct log_options *options, const struct number *number)
{
	for (size_t i = 0; i < options->error_code_count; i++)
		if (number_value(number, (struct unit){ .multiple = 1 }) == options->error_codes[i])
			return true;
	return false;
}

/* A failed read gives the end of an integer's range, which a program may then have scaled. */
static enum code error_code(const struct layout *layout, const struct number *number, bool is_peak)
{
	struct unit plain = { .multiple = 1 };
	uint64_t digits = number->digits;
	int exponent = number->exponent;

	if (is_listed(layout->options, number) || is_listed(&layout->format->options, number))
		return CODE_CERTAIN;
	if (exponent > 0 && fabs(number_value(number, plain)) >= OVERLOAD)
		return CODE_CERTAIN;
	/* A smaller number is at most a possible code, which matters only above the peak. */
	if (digits < INT32_MAX && !is_peak)
		return CODE_NONE;
	for (; digits && digits % 10 == 0; digits /= 10)
		exponent++;
	switch (digits) {
	case UINT32_MAX:
	case INT32_MAX:
	case 1U + INT32_MAX:
	case UINT64_MAX / 10:
	case INT64_MAX:
	case 1ULL + INT64_MAX:
		return exponent == 0 || digits > UINT32_MAX ? CODE_CERTAIN : CODE_POSSIBLE;
	case UINT32_MAX / 1000:
	case INT32_MAX / 1000:
	case (1 << 24) - 1:
	case UINT16_MAX:
	case INT16_MAX:
	case 1 + INT16_MAX:
		return CODE_POSSIBLE;
	case 999:
		return exponent == 0 && number->negative ? CODE_POSSIBLE : CODE_NONE;
	case 9999:
	case 99999:
	case 999999:
		return exponent == 0 ? CODE_POSSIBLE : CODE_NONE;
	default:
		return CODE_NONE;
	}
}

char *values_parse_reading(struct values *values, const struct row *row,
			   const struct column *column, double *reading, enum log_gap *gap)
{
	const char *cell = row_cell(row, column->index);
	struct unit unit = column->heading.unit;
	struct number number;

	if (!is_digit(*cell) && !(*cell == '-' && is_digit(cell[1])) &&
	    (cell_is_missing(cell) || cell_is_overload(cell))) {
		*gap = cell_is_missing(cell) ? LOG_GAP_NO_DATA : LOG_GAP_BAD_VALUE;
		return NULL;
	}

	char *problem =
		values_parse_amount(values, row, column, column->heading.quantity, &number, &unit);

	if (problem)
		return problem;
	*reading = number_value(&number, unit);

	double *peak = &values->peaks[column->index];
	bool is_peak = !(fabs(*reading) <= *peak);
	enum code code = error_code(values->layout, &number, is_peak);

	if (!code) {
		*peak = is_peak ? fabs(*reading) : *peak;
	} else if (code == CODE_CERTAIN || fabs(*reading) > CODE_RATIO * *peak) {
		*gap = LOG_GAP_BAD_VALUE;
		if (!values->error_codes++)
			values->first_error_line = row->line;
	}
	return NULL;
}

/* Only the likely columns count, since a version such as 1.2 may stand beside decimal commas. */
static void detect_decimal_mark(struct values *values, bool of_readings)
{
	const struct layout *layout = values->layout;

	FOR_EACH(column, layout->columns, layout->column_count) {
		const struct heading *heading = &column->heading;

		if (of_readings ? !layout_uses_column(layout, column) &&
					  column != layout->exported.energy
				: heading->mentions_date || heading->quantity != QUANTITY_TIME)
			continue;
		FOR_EACH_DATA_ROW(row, layout)
			number_parse(row_cell(row, column->index), &values->notation,
				     &(struct number){});
	}
}

void values_start(struct values *values, const struct layout *layout)
{
	char given = layout->options->decimal_mark;

	*values = (struct values){ layout,
				   { given, given },
				   xcalloc(layout->column_count, sizeof(double)) };
	detect_decimal_mark(values, true);
	detect_decimal_mark(values, false);
	/* Assume that 1.500 is a fraction, unless semicolons separate the cells, as in Europe. */
	if (!values->notation.decimal_mark && rows_delimiter(layout->rows) != ';')
		values->notation.decimal_mark = '.';
	FOR_EACH(column, layout->columns, layout->column_count) {
		values->peaks[column->index] = NAN;
		if (column->heading.quantity < QUANTITY_POWER || !column_has_unit(column) ||
		    !layout_uses_column(layout, column))
			continue;
		FOR_EACH_DATA_ROW(row, layout)
			free(values_parse_reading(values, row, column, &(double){ 0 },
						  &(enum log_gap){ 0 }));
	}
	values->error_codes = 0;
}

void values_done(struct values *values)
{
	free(values->peaks);
}
