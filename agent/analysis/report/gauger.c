// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/gauger.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* A trace holds whole microjoules, so the difference of two samples may be off by one. */
#define ROUNDING_UJ 1

struct edge {
	int64_t time_ns;
	size_t span;
	bool is_end;
};

/* A rail meets each edge three times: where it may lie at the earliest, is said to, and latest. */
enum pass {
	EARLIEST,
	STATED,
	LATEST,
	PASSES,
};

/* One span on one rail. Each edge adds or subtracts its part, as the walk passes it. */
struct meeting {
	double uj, low_uj, high_uj;
	/* How many whole intervals lie within the span, and how many gaps touch it. */
	int64_t intervals, gaps;
	/* How many passes each edge has had. */
	uint8_t starts, ends;
};

struct progress {
	struct interval last;
	int64_t first_ns, intervals, gaps;
	/* The whole, and a part of it. */
	int64_t margin_ns, alignment_ns;
	size_t next_edges[PASSES];
	/* No pass has an edge before this. */
	int64_t due_ns;
};

struct gauger {
	const struct span *spans;
	struct edge *edges;
	size_t edge_count, rail_count;
	struct progress *rails;
	struct meeting *meetings;
};

static int by_time(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->is_end, b->is_end);
}

struct gauger *gauger_new(const struct span *spans, size_t span_count, size_t rail_count)
{
	struct gauger *gauger = xcalloc(1, sizeof(*gauger));

	*gauger = (struct gauger){ spans, xcalloc(2 * span_count, sizeof(struct edge)),
				   2 * span_count, rail_count };
	gauger->rails = xcalloc(rail_count, sizeof(struct progress));
	gauger->meetings = xcalloc(span_count, (rail_count ?: 1) * sizeof(struct meeting));
	for (size_t i = 0; i < span_count; i++) {
		gauger->edges[2 * i] = (struct edge){ spans[i].start_ns, i, false };
		gauger->edges[2 * i + 1] = (struct edge){ spans[i].end_ns, i, true };
	}
	SORT(gauger->edges, gauger->edge_count, by_time);
	return gauger;
}

void gauger_free(struct gauger *gauger)
{
	if (!gauger)
		return;
	free(gauger->edges);
	free(gauger->rails);
	free(gauger->meetings);
	free(gauger);
}

void gauger_set_margin(struct gauger *gauger, size_t number, int64_t own_ns, int64_t alignment_ns)
{
	gauger->rails[number].margin_ns = own_ns + alignment_ns;
	gauger->rails[number].alignment_ns = alignment_ns;
}

static int64_t shifted(const struct progress *rail, int64_t time_ns, enum pass pass)
{
	return time_ns + ((int)pass - STATED) * rail->margin_ns;
}

/* The edge lies within the last interval, or beyond it where the rail has no more. */
static void meet(struct meeting *meeting, const struct progress *rail, const struct span *span,
		 bool is_end, enum pass pass)
{
	const struct interval *interval = &rail->last;
	int64_t time_ns = shifted(rail, is_end ? span->end_ns : span->start_ns, pass);
	bool inside = time_ns > interval->start_ns && time_ns < interval->end_ns;
	double after_uj = (double)interval->end_uj,
	       before_uj = inside ? (double)interval->start_uj : after_uj;
	bool in_gap = inside && interval->gap;
	/* An open edge was never stamped, so it is not in doubt. */
	bool is_open = is_end ? span->open_end : span->open_start;
	bool earliest = pass == (is_open ? STATED : EARLIEST);
	bool latest = pass == (is_open ? STATED : LATEST);

	if (is_end) {
		if (pass == STATED) {
			meeting->uj +=
				!inside || in_gap ? before_uj : interval_uj_at(interval, time_ns);
			meeting->intervals += rail->intervals - inside;
		}
		if (earliest)
			meeting->low_uj += before_uj;
		if (latest) {
			meeting->high_uj += after_uj;
			meeting->gaps += rail->gaps;
		}
		meeting->ends++;
	} else {
		if (pass == STATED) {
			meeting->uj -=
				!inside || in_gap ? after_uj : interval_uj_at(interval, time_ns);
			meeting->intervals -= rail->intervals;
		}
		if (latest)
			meeting->low_uj -= after_uj;
		if (earliest) {
			meeting->high_uj -= before_uj;
			meeting->gaps -= rail->gaps - in_gap;
		}
		meeting->starts++;
	}
}

/* Meets the edges up to the end of the rail's last interval. Gives the time of the next. */
static int64_t advance(struct gauger *gauger, size_t number, enum pass pass)
{
	struct progress *rail = &gauger->rails[number];

	for (size_t *next = &rail->next_edges[pass]; *next < gauger->edge_count; ++*next) {
		const struct edge *edge = &gauger->edges[*next];
		int64_t time_ns = shifted(rail, edge->time_ns, pass);

		if (time_ns > rail->last.end_ns)
			return time_ns;
		meet(&gauger->meetings[edge->span * gauger->rail_count + number], rail,
		     &gauger->spans[edge->span], edge->is_end, pass);
	}
	return NEVER;
}

void gauger_take(struct gauger *gauger, size_t number, const struct interval *interval)
{
	struct progress *rail = &gauger->rails[number];

	if (!rail->intervals++)
		rail->first_ns = interval->start_ns;
	rail->gaps += interval->gap;
	rail->last = *interval;
	if (interval->end_ns < rail->due_ns)
		return;
	rail->due_ns = NEVER;
	for (enum pass pass = EARLIEST; pass < PASSES; pass++) {
		int64_t next_ns = advance(gauger, number, pass);

		rail->due_ns = MIN(rail->due_ns, next_ns);
	}
}

/* A gap that lasts to the end of the trace has no sample after it, and so no interval. */
static bool ends_in_gap(const struct progress *rail)
{
	const struct rail_note *note = rail->last.rail->gap_note;

	return note->gap_count && note->gaps[note->gap_count - 1].start_ns >= rail->last.end_ns;
}

struct estimate gauger_estimate(const struct gauger *gauger, size_t span_number, size_t number)
{
	const struct span *span = &gauger->spans[span_number];
	const struct progress *rail = &gauger->rails[number];
	struct meeting meeting = gauger->meetings[span_number * gauger->rail_count + number];
	unsigned doubts = 0;

	if (!rail->intervals)
		return (struct estimate){ .doubts = DOUBT_PARTIAL };

	const struct rail_note *note = rail->last.rail->note;
	/* A stream's first and last reads enclose its own marks, however long a read may take. */
	bool cut_start = span->start_ns - rail->alignment_ns < rail->first_ns &&
			 !span->open_start && !note->reverse_of;
	bool cut_end = span->end_ns + rail->alignment_ns > rail->last.end_ns && !span->open_end;
	bool outlasts = meeting.ends <= (span->open_end ? STATED : LATEST);

	if (outlasts && ends_in_gap(rail))
		doubts |= DOUBT_GAP;
	while (meeting.starts < PASSES)
		meet(&meeting, rail, span, false, meeting.starts);
	while (meeting.ends < PASSES)
		meet(&meeting, rail, span, true, meeting.ends);
	if (meeting.gaps > 0)
		doubts |= DOUBT_GAP;
	if (cut_start || cut_end)
		doubts |= DOUBT_PARTIAL;
	if (meeting.intervals < 1 && !doubts && !note->reverse_of)
		doubts |= DOUBT_TOO_SHORT;
	/* Perfetto's rails are counters unless a note says otherwise. */
	if (note->method && !text_equal(note->method, "counter"))
		doubts |= DOUBT_POLLED;
	return (struct estimate){ fmax(meeting.uj, 0) / 1e6,
				  fmax(meeting.low_uj - ROUNDING_UJ, 0) / 1e6,
				  (meeting.high_uj + ROUNDING_UJ) / 1e6, doubts };
}

void estimate_add(struct estimate *sum, const struct estimate *part)
{
	sum->joules += part->joules;
	sum->low_j += part->low_j;
	sum->high_j += part->high_j;
	sum->doubts |= part->doubts;
}

const char *doubt_key(unsigned kind)
{
	return (const char *[DOUBT_KINDS]){ "too_short", "gap", "partial", "polled",
					    "aligned" }[kind];
}

const char *doubt_words(unsigned kind)
{
	return (const char *[DOUBT_KINDS]){ "too short for the meter", "has a gap",
					    "partly recorded", "bounds estimated",
					    "clocks aligned" }[kind];
}
