// SPDX-License-Identifier: Apache-2.0
/* A rail's intervals, joined into a limited number of pieces that keep every peak and gap. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* html_stretch.js has the same values. */
enum piece_flag {
	PIECE_GAP = 1,
	PIECE_FROZEN = 2,
	/* As in struct interval. */
	PIECE_BEGAN_EARLIER = 4,
	/* It has gaps with other causes than the first. */
	PIECE_OTHER_CAUSES = 8,
};

/* One interval, or several that follow each other. A power that is unknown is NAN. */
struct piece {
	int64_t start_ns, end_ns;
	/* The time up to which the energy at the piece's end is complete. */
	int64_t reported_ns;
	/* No time in the piece is further than this from the samples that bound its energy. */
	int64_t reach_ns;
	/* The time and energy that do not count in the mean. */
	int64_t unmeasured_ns;
	double unmeasured_j;
	double joules, interpolation_error_j;
	/* The range of the plotted power, and the peak that a report would give. */
	double min_w, max_w, peak_w;
	/* Like that range, but also with each interval's energy over its time, before smoothing. */
	double least_w, most_w;
	unsigned flags;
	/* Pieces of different kinds are joined only if the kind changes too often to keep it. */
	unsigned kind;
	/* The cause of its first gap. */
	const char *cause;
	bool is_joined;
};

/* To initialize it, set `limit` to 2 or more, and perhaps `width_ns`. */
struct pieces {
	struct piece *all;
	size_t count, capacity, limit;
	/*
	 * Neighbours are joined up to these lengths, if they are of one kind and if they are not.
	 */
	double width_ns, mixed_width_ns;
};

/* Appends one interval. The count may pass the limit by a quarter. */
void pieces_add(struct pieces *pieces, const struct piece *piece);
/* Joins pieces until there are at most `limit`, which must be 2 or more. */
void pieces_thin(struct pieces *pieces, size_t limit);

/*
 * Returns {"causes": [TEXT...], "pieces": TEXT}. A semicolon ends each piece, and commas separate
 * its numbers. A number is left empty if it has its default value:
 *
 *   length_ns              that of the previous piece
 *   watts                  0; it is the energy over the length
 *   interpolation_error_j  0
 *   lag_ns                 0; it is end_ns minus reported_ns
 *   min_w                  watts
 *   max_w                  min_w
 *   reach_ns               0, which means a single interval
 *   peak_w                 max_w
 *   least_w, most_w        min_w, max_w
 *   unmeasured_ns, unmeasured_j, flags, and the index of the cause: 0
 */
json_t *pieces_json(const struct pieces *pieces);
