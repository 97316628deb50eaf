// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/mark_pairing.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/analysis/merge/alignment_wall.h"
#include "base/log.h"
#include "base/order.h"
#include "base/text.h"

/* One way to pair all marks of the shorter list with some of the longer. */
struct match {
	/* The first and the last of the longer list's marks that it uses. */
	size_t first, last;
	struct offset_range offsets;
};

/* The marks of one boot, and the ways in which their spacing fits that of the reference's. */
struct boot {
	const struct trace_index *trace;
	struct mark_list marks;
	struct match *matches;
	size_t match_count, match_capacity;
};

static bool is_complete_local_mark_named(const struct trace_mark *mark, const char *name)
{
	return text_equal(mark->name, name) && mark->start_ns && mark->end_ns && !mark->machine;
}

/*
 * Returns true if a mark of this name was timed by the trace's own clock. A merged trace may also
 * have marks from other machines.
 */
static bool has_mark_on_own_clock(const struct trace_marks *marks, const char *name)
{
	FOR_EACH_MARK(mark, marks)
		if (is_complete_local_mark_named(mark, name) && mark->clock == OWN_CLOCK)
			return true;
	return false;
}

static void add_marks_named(struct mark_list *list, const struct trace_index *trace,
			    const char *name)
{
	const struct trace_marks *marks = &trace->marks;
	bool own_only = has_mark_on_own_clock(marks, name);

	FOR_EACH_MARK(mark, marks) {
		if (!is_complete_local_mark_named(mark, name) ||
		    (own_only && mark->clock != OWN_CLOCK))
			continue;

		struct trace_mark copy = *mark;

		copy.name = copy.set = copy.rail = NULL;
		PUSH(list->all, list->count, list->capacity) = copy;
	}
}

static bool is_same_boot(const struct trace_index *a, const struct trace_index *b)
{
	return a == b || clock_relation_of(a, b) == RELATION_SAME_BOOT;
}

static int by_time(const void *first, const void *second)
{
	const struct trace_mark *a = first, *b = second;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

/* All files of one boot share a clock, and so their marks. Two of them may have the same mark. */
static struct mark_list marks_of_boot(const struct aligner *aligner,
				      const struct trace_index *trace, const char *name)
{
	struct mark_list list = {};
	size_t kept = 0;

	FOR_EACH(input, aligner->inputs + 1, aligner->input_count - 1)
		if (is_same_boot(input->trace, trace))
			add_marks_named(&list, input->trace, name);
	SORT(list.all, list.count, by_time);
	FOR_EACH(mark, list.all, list.count)
		if (!kept || by_time(mark, &list.all[kept - 1]))
			list.all[kept++] = *mark;
	list.count = kept;
	return list;
}

static int64_t max_drift_ns(const struct aligner *aligner, int64_t ns)
{
	double max_drift = aligner->alignment->clock.rate.max_drift;

	return (int64_t)((double)ns * max_drift / (1 - max_drift));
}

static struct offset_range widen(struct offset_range range, int64_t ns)
{
	return (struct offset_range){ saturated_sum(range.low_ns, -ns),
				      saturated_sum(range.high_ns, ns) };
}

struct offset_range offsets_of_mark_pair(const struct aligner *aligner,
					 const struct trace_mark *in_trace,
					 const struct trace_mark *in_reference)
{
	int64_t margin_ns = aligner->request->max_error_ns +
			    trace_clocks_uncertainty_between_ns(&aligner->trace->foreign_clocks,
								in_trace->clock, OWN_CLOCK) +
			    trace_clocks_uncertainty_between_ns(&aligner->reference->foreign_clocks,
								in_reference->clock, OWN_CLOCK);
	int64_t duration_ns = in_trace->end_ns - in_trace->start_ns;
	/* How much longer the reference's mark is, and how much of that may be due to drift. */
	int64_t spare_ns = in_reference->end_ns - in_reference->start_ns - duration_ns;
	int64_t drift_ns = max_drift_ns(aligner, duration_ns);
	int64_t offset_ns = in_reference->start_ns - in_trace->start_ns;

	return widen((struct offset_range){ saturated_sum(offset_ns, -MAX(drift_ns - spare_ns, 0)),
					    saturated_sum(offset_ns, MAX(drift_ns + spare_ns, 0)) },
		     margin_ns);
}

static bool offsets_overlap(struct offset_range a, struct offset_range b)
{
	return a.low_ns <= b.high_ns && b.low_ns <= a.high_ns;
}

/*
 * Pairs the first mark of the shorter list with mark `match->first` of the longer, and each later
 * one with the next mark that agrees on the offset. Returns false if one has no partner. `chosen`
 * may be NULL, or gets the partners.
 */
static bool follow_match(const struct aligner *aligner, const struct mark_list *in_trace,
			 const struct mark_list *in_reference, struct match *match,
			 struct trace_mark *chosen)
{
	bool trace_is_shorter = in_trace->count <= in_reference->count;
	const struct mark_list *shorter = trace_is_shorter ? in_trace : in_reference;
	const struct mark_list *longer = trace_is_shorter ? in_reference : in_trace;
	struct offset_range possible = { INT64_MIN, INT64_MAX };
	size_t paired = 0;

	for (size_t i = match->first; i < longer->count && paired < shorter->count; i++) {
		const struct trace_mark *mark = &shorter->all[paired], *partner = &longer->all[i];
		struct offset_range offsets =
			trace_is_shorter ? offsets_of_mark_pair(aligner, mark, partner)
					 : offsets_of_mark_pair(aligner, partner, mark);

		if (!offsets_overlap(offsets, possible)) {
			if (trace_is_shorter == (offsets.low_ns > possible.high_ns))
				return false;
			continue;
		}
		possible = match->offsets =
			(struct offset_range){ MAX(offsets.low_ns, possible.low_ns),
					       MIN(offsets.high_ns, possible.high_ns) };
		match->last = i;
		if (chosen)
			chosen[paired] = *partner;
		if (++paired < shorter->count)
			possible = widen(possible,
					 max_drift_ns(aligner, shorter->all[paired].start_ns -
								       mark->start_ns));
	}
	return paired == shorter->count;
}

static struct boot boot_new(const struct aligner *aligner, const struct trace_index *trace,
			    const char *name, const struct mark_list *in_reference)
{
	struct boot boot = { trace, marks_of_boot(aligner, trace, name) };
	size_t fewer = MIN(boot.marks.count, in_reference->count);
	size_t more = MAX(boot.marks.count, in_reference->count);

	for (struct match match = {}; fewer && match.first + fewer <= more; match.first++)
		if (follow_match(aligner, &boot.marks, in_reference, &match, NULL))
			PUSH(boot.matches, boot.match_count, boot.match_capacity) = match;
	return boot;
}

static void boot_done(struct boot *boot)
{
	free(boot->marks.all);
	free(boot->matches);
}

/* Lists the boots that have marks of the reference's, in the order of their first files. */
static struct boot *list_boots(const struct aligner *aligner, const char *name,
			       const struct mark_list *in_reference, size_t *count)
{
	struct boot *boots = xcalloc(aligner->input_count, sizeof(*boots));

	FOR_EACH(input, aligner->inputs + 1, aligner->input_count - 1) {
		bool is_known = is_same_boot(input->trace, aligner->reference);

		FOR_EACH(boot, boots, *count)
			is_known |= is_same_boot(input->trace, boot->trace);
		if (is_known)
			continue;
		boots[*count] = boot_new(aligner, input->trace, name, in_reference);
		if (boots[*count].match_count && boots[*count].marks.count < in_reference->count)
			++*count;
		else
			boot_done(&boots[*count]);
	}
	return boots;
}

/*
 * The boots before this one take the earliest marks that they can, and those after it the latest.
 * Returns the only match that fits in between, or NULL.
 */
static const struct match *match_by_boot_order(const struct aligner *aligner,
					       const struct boot *own, const char *name,
					       const struct mark_list *in_reference)
{
	size_t count = 0, free_from = 0, free_until = in_reference->count, fitting = 0;
	AUTO_FREE struct boot *boots = list_boots(aligner, name, in_reference, &count);
	const struct match *match = NULL;

	for (size_t i = 0; i < count && !is_same_boot(boots[i].trace, own->trace); i++) {
		const struct boot *boot = &boots[i];
		size_t taken =
			COUNT_WHILE(j, boot->match_count, boot->matches[j].first < free_from);

		free_from = taken < boot->match_count ? boot->matches[taken].last + 1 : SIZE_MAX;
	}
	for (size_t i = count; i && !is_same_boot(boots[i - 1].trace, own->trace); i--) {
		const struct boot *boot = &boots[i - 1];
		size_t left = COUNT_WHILE(j, boot->match_count, boot->matches[j].last < free_until);

		free_until = left ? boot->matches[left - 1].first : 0;
	}
	FOR_EACH(boot, boots, count)
		boot_done(boot);
	FOR_EACH(each, own->matches, own->marks.count < in_reference->count ? own->match_count : 0)
		if (each->first >= free_from && each->last < free_until && !fitting++)
			match = each;
	return fitting == 1 ? match : NULL;
}

/* Returns the only match that agrees with the wall clocks, or NULL. */
static const struct match *match_by_wall_clocks(const struct aligner *aligner,
						const struct boot *own)
{
	const struct boot_date *date = &aligner->trace->clocks.boot_date;
	const struct boot_date *reference = &aligner->reference->clocks.boot_date;
	struct offset_range offsets =
		widen((struct offset_range){ date->earliest_ns - reference->latest_ns,
					     date->latest_ns - reference->earliest_ns },
		      DEFAULT_WALL_ERROR_NS);
	const struct match *match = NULL;
	size_t fitting = 0;

	FOR_EACH(each, own->matches, date->is_known && reference->is_known ? own->match_count : 0)
		if (offsets_overlap(each->offsets, offsets) && !fitting++)
			match = each;
	return fitting == 1 ? match : NULL;
}

/* Returns NULL if it is unclear which of the boot's matches is the right one. */
static const struct match *choose_match(struct aligner *aligner, const struct boot *own,
					const char *name, const struct mark_list *in_reference)
{
	if (own->match_count <= 1)
		return own->matches;

	const struct match *by_order = match_by_boot_order(aligner, own, name, in_reference);
	const struct match *by_wall = match_by_wall_clocks(aligner, own);

	if (by_order && by_wall && by_order != by_wall)
		log_warning("the wall clock of %s fits other marks than its place among the files "
			    "does; check that the files are named in the order of their boots",
			    aligner->trace->path);
	if (by_order != by_wall)
		text_append(&aligner->alignment->basis, ", and ", "%s",
			    by_order ? "boots named in order" : "nearly right wall clocks");
	return by_order ?: by_wall;
}

/* Replaces the longer list with the partners of the shorter one's marks. */
static int pair_by_spacing(struct aligner *aligner, const char *name, const struct boot *own,
			   struct mark_list *in_trace, struct mark_list *in_reference)
{
	const struct match *chosen = choose_match(aligner, own, name, in_reference);

	if (!chosen) {
		log_error("cannot pair the marks '%s': %s has %zu, and %s has %zu, whose spacing "
			  "fits in %zu ways; %s, or give the pairs with --sync",
			  name, aligner->reference->path, in_reference->count, aligner->trace->path,
			  in_trace->count, own->match_count,
			  own->match_count ? "name the traces of all boots, in order"
					   : "raise --doubt or --max-drift");
		return -EINVAL;
	}

	struct mark_list *longer = in_trace->count > in_reference->count ? in_trace : in_reference;
	struct mark_list partners = { xcalloc(longer->count, sizeof(*partners.all)),
				      MIN(in_trace->count, in_reference->count) };

	follow_match(aligner, in_trace, in_reference, &(struct match){ chosen->first },
		     partners.all);
	free(longer->all);
	*longer = partners;
	return 0;
}

int aligner_pair_marks(struct aligner *aligner, const char *name, struct mark_list *in_trace,
		       struct mark_list *in_reference)
{
	add_marks_named(in_trace, aligner->trace, name);
	add_marks_named(in_reference, aligner->reference, name);
	if (spool_check(&aligner->trace->marks.all) || spool_check(&aligner->reference->marks.all))
		return -EIO;
	if (in_trace->count && in_trace->count == in_reference->count)
		return 0;

	struct boot own = boot_new(aligner, aligner->trace, name, in_reference);
	int error = -ENOENT;

	free(in_trace->all);
	*in_trace = own.marks;
	if (in_trace->count && in_reference->count)
		error = pair_by_spacing(aligner, name, &own, in_trace, in_reference);
	else
		log_error("%s has no instant or whole region named '%s'; 'railtrace report' lists "
			  "its marks",
			  in_trace->count ? aligner->reference->path : aligner->trace->path, name);
	free(own.matches);
	return error;
}
