// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_pieces.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/text.h"
#include "proto/intern.h"

#define KIND_MIXED UINT_MAX
#define WIDTH_GROWTH 1.125
#define MAX_CAUSE_BYTES 32

static bool are_of_one_kind(const struct piece *a, const struct piece *b)
{
	return a->kind == b->kind && (a->kind == KIND_MIXED || a->cause == b->cause);
}

static void join(struct piece *first, const struct piece *next)
{
	if (!are_of_one_kind(first, next))
		first->kind = KIND_MIXED;
	if (first->cause && next->cause && first->cause != next->cause)
		first->flags |= PIECE_OTHER_CAUSES;
	first->cause = first->cause ?: next->cause;
	first->flags |= next->flags;
	first->end_ns = next->end_ns;
	first->reported_ns = next->reported_ns;
	first->reach_ns = MAX(first->reach_ns, next->reach_ns);
	first->unmeasured_ns += next->unmeasured_ns;
	first->unmeasured_j += next->unmeasured_j;
	first->joules += next->joules;
	first->interpolation_error_j += next->interpolation_error_j;
	first->min_w = fmin(first->min_w, next->min_w);
	first->max_w = fmax(first->max_w, next->max_w);
	first->peak_w = fmax(first->peak_w, next->peak_w);
	first->least_w = fmin(first->least_w, next->least_w);
	first->most_w = fmax(first->most_w, next->most_w);
	first->is_joined = true;
}

static bool fit_together(const struct pieces *pieces, const struct piece *a, const struct piece *b)
{
	return (double)(b->end_ns - a->start_ns) <=
	       (are_of_one_kind(a, b) ? pieces->width_ns : pieces->mixed_width_ns);
}

static void join_or_append(struct pieces *pieces, const struct piece *piece)
{
	if (pieces->count && fit_together(pieces, &pieces->all[pieces->count - 1], piece))
		join(&pieces->all[pieces->count - 1], piece);
	else
		PUSH(pieces->all, pieces->count, pieces->capacity) = *piece;
}

void pieces_thin(struct pieces *pieces, size_t limit)
{
	pieces->limit = limit;
	while (pieces->count > limit) {
		size_t count = pieces->count, changes = 0;
		double shortest_pair_ns[2] = { INFINITY, INFINITY };

		for (const struct piece *next = &pieces->all[1]; next < &pieces->all[count];
		     next++) {
			bool differs = !are_of_one_kind(next - 1, next);

			changes += differs;
			shortest_pair_ns[differs] =
				fmin(shortest_pair_ns[differs],
				     (double)(next->end_ns - next[-1].start_ns));
		}

		bool mix = changes > limit / 2;
		double *width_ns = mix ? &pieces->mixed_width_ns : &pieces->width_ns;

		*width_ns = fmax(*width_ns * WIDTH_GROWTH, shortest_pair_ns[mix]);
		pieces->count = 1;
		for (size_t i = 1; i < count; i++)
			join_or_append(pieces, &pieces->all[i]);
	}
}

void pieces_add(struct pieces *pieces, const struct piece *piece)
{
	join_or_append(pieces, piece);
	if (pieces->count > pieces->limit + pieces->limit / 4)
		pieces_thin(pieces, pieces->limit);
}

/* One piece's text. It has room for every number at its longest. */
struct line {
	char text[400];
	/* `size` leaves out the commas after the last number. */
	size_t length, size;
};

static void add_integer(struct line *line, int64_t value, int64_t usual)
{
	if (value != usual)
		line->size = line->length +=
			(size_t)sprintf(&line->text[line->length], "%" PRId64, value);
	line->text[line->length++] = ',';
}

/* ROUNDING in html_stretch.js allows for the six digits. */
static void add_real(struct line *line, double value, double usual)
{
	if (!(fabs(value - usual) <= 1e-7 * value) && !(isnan(value) && isnan(usual)))
		line->size = line->length +=
			(size_t)sprintf(&line->text[line->length], "%.6g", value);
	line->text[line->length++] = ',';
}

static void append_piece(struct bytes *text, const struct piece *piece, int64_t previous_ns,
			 uint32_t cause)
{
	int64_t length_ns = piece->end_ns - piece->start_ns;
	double watts = piece->joules * 1e9 / (double)length_ns;
	struct line line = {};

	add_integer(&line, length_ns, previous_ns);
	add_real(&line, watts, 0);
	add_real(&line, piece->interpolation_error_j, 0);
	add_integer(&line, piece->end_ns - piece->reported_ns, 0);
	add_real(&line, piece->min_w, watts);
	add_real(&line, piece->max_w, piece->min_w);
	add_integer(&line, piece->is_joined ? piece->reach_ns : 0, 0);
	add_real(&line, piece->peak_w, piece->max_w);
	add_real(&line, piece->least_w, piece->min_w);
	add_real(&line, piece->most_w, piece->max_w);
	add_integer(&line, piece->unmeasured_ns, 0);
	add_real(&line, piece->unmeasured_j, 0);
	add_integer(&line, piece->flags, 0);
	add_integer(&line, cause, 0);
	line.text[line.size] = ';';
	bytes_append(text, line.text, line.size + 1);
}

json_t *pieces_json(const struct pieces *pieces)
{
	struct intern_table names = {};
	struct bytes text = {};
	json_t *causes = json_array();
	int64_t previous_ns = 0;

	FOR_EACH(piece, pieces->all, pieces->count) {
		append_piece(&text, piece, previous_ns,
			     piece->cause ? intern_text(&names, piece->cause)->id - 1 : 0);
		previous_ns = piece->end_ns - piece->start_ns;
	}
	FOR_EACH(name, names.all, names.count) {
		AUTO_FREE char *cause = text_to_valid_utf8((*name)->data, MAX_CAUSE_BYTES);

		json_array_append_new(causes, json_string(cause));
	}

	json_t *json = json_pack("{so ss%}", "causes", causes, "pieces",
				 text.size ? (const char *)text.data : "", text.size);

	intern_table_done(&names);
	bytes_done(&text);
	return json;
}
