// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/drain.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/*
 * Noise around 0 A and a solar cell reverse the flow all the time, and must be subtracted. A
 * charger does so seldom, or for much longer than usual, and hides what the device draws.
 */
#define FEW_REVERSALS 2
#define CHARGING_PER_USUAL_REVERSAL 50
#define CERTAIN_CHARGING_NS (600 * NS_PER_S)
#define MAX_RAILS_NAMED 8

struct drain_part {
	const struct trace_rail *rail;
	/* The rail's position in the report. A reverse rail does not need it. */
	size_t position;
	/* Used only with several parts, since a trace may store one rail after the other. */
	struct spool steps;
	struct drain_step step;
};

struct rail_reader {
	struct drain *drain;
	/* Indexed by the rail's number in the trace. */
	struct drain_part **parts;
	/* NULL to store the steps in the parts' spools. */
	drain_consumer *consume;
	void *context;
};

/* Returns NAN if unknown. A fuel gauge may know the energy of a gap that is a suspend. */
static double interval_joules(const struct report *report, const struct drain_part *part,
			      const struct interval *interval)
{
	if (interval->measured)
		return interval->uj / 1e6;
	return interval->gap && !part->rail->forward
		       ? suspends_gauge_j(&report->suspends, part->position, interval->start_ns,
					  interval->end_ns)
		       : NAN;
}

static void add_interval(void *context, const struct trace_rail *rail,
			 const struct interval *interval)
{
	const struct rail_reader *reader = context;
	const struct report *report = reader->drain->report;
	struct drain_part *part = reader->parts[rail->number];
	struct drain_step step = { MAX(interval->start_ns, report->from_ns),
				   MIN(interval->end_ns, report->to_ns) };

	if (!part || step.start_ns >= step.end_ns)
		return;
	step.watts = interval_joules(report, part, interval) /
		     seconds_from_ns(interval->end_ns - interval->start_ns);
	if (isnan(step.watts))
		return;
	if (reader->consume)
		reader->consume(reader->context, &step);
	else
		spool_write(&part->steps, &step, sizeof(step));
}

static int read_rails(struct drain *drain, drain_consumer *consume, void *context)
{
	struct trace_index *index = drain->report->index;
	AUTO_FREE struct drain_part **parts = xcalloc(index->rails.count, sizeof(*parts));

	FOR_EACH(part, drain->parts, drain->part_count)
		parts[part->rail->number] = part;
	return trace_walk(index, &(struct walk_visitor){ add_interval },
			  &(struct rail_reader){ drain, parts, consume, context });
}

/* Reads on until `step` ends after the time. After the last step, it starts at NEVER. */
static void advance_past(struct spool *steps, struct drain_step *step, int64_t time_ns)
{
	while (step->end_ns <= time_ns)
		if (!spool_read(steps, step, sizeof(*step)))
			*step = (struct drain_step){ NEVER, NEVER };
}

static int sum_parts(struct drain *drain, drain_consumer *consume, void *context)
{
	int error = 0;

	FOR_EACH(part, drain->parts, drain->part_count) {
		spool_rewind(&part->steps);
		part->step = (struct drain_step){};
	}
	for (int64_t time_ns = 0; time_ns != NEVER;) {
		struct drain_step sum = { time_ns, NEVER };

		FOR_EACH(part, drain->parts, drain->part_count) {
			const struct drain_step *step = &part->step;

			advance_past(&part->steps, &part->step, time_ns);

			bool known = step->start_ns <= time_ns;

			sum.end_ns = MIN(sum.end_ns, known ? step->end_ns : step->start_ns);
			/* A reverse rail has no samples until energy first flows backwards. */
			if (part->rail->forward)
				sum.watts -= known ? step->watts : 0;
			else
				sum.watts += known ? step->watts : NAN;
		}
		if (!isnan(sum.watts))
			consume(context, &sum);
		time_ns = sum.end_ns;
	}
	FOR_EACH(part, drain->parts, drain->part_count)
		error = error ?: spool_check(&part->steps);
	return error;
}

/* A reversal is a time in which energy flows into the battery, and none out of it. */
struct reversal_finder {
	struct drain *drain;
	struct drain_step current;
	/* The first pass only takes these statistics, from which `min_charging_ns` follows. */
	size_t count;
	double sum_log_ns;
	int64_t min_charging_ns;
};

static void end_reversal(struct reversal_finder *finder)
{
	struct drain *drain = finder->drain;
	int64_t ns = finder->current.end_ns - finder->current.start_ns;

	if (!ns)
		return;
	if (!finder->min_charging_ns) {
		finder->count++;
		finder->sum_log_ns += log((double)ns);
	} else if (ns >= finder->min_charging_ns) {
		spool_write(&drain->charging, &finder->current, sizeof(finder->current));
		drain->charging_ns += ns;
	} else {
		drain->netted_ns += ns;
	}
	finder->current = (struct drain_step){};
}

static void find_reversals(void *context, const struct drain_step *step)
{
	struct reversal_finder *finder = context;
	struct drain_step *current = &finder->current;

	/* A full battery on its charger stays at 0 W. */
	if (step->watts > 0)
		end_reversal(finder);
	else if (current->end_ns)
		current->end_ns = step->end_ns;
	else if (step->watts < 0)
		*current = *step;
}

static int find_charging(struct drain *drain)
{
	struct reversal_finder finder = { drain };
	int error = sum_parts(drain, find_reversals, &finder);

	end_reversal(&finder);
	if (error || !finder.count)
		return error;

	double usual_ns = exp(finder.sum_log_ns / (double)finder.count);

	finder.min_charging_ns = finder.count <= FEW_REVERSALS
					 ? 1
					 : (int64_t)fmin(CHARGING_PER_USUAL_REVERSAL * usual_ns,
							 (double)CERTAIN_CHARGING_NS);
	error = sum_parts(drain, find_reversals, &finder);
	end_reversal(&finder);
	return error;
}

struct charging_filter {
	struct drain *drain;
	struct drain_step charging;
	drain_consumer *consume;
	void *context;
};

static void skip_charging(void *context, const struct drain_step *step)
{
	struct charging_filter *filter = context;

	advance_past(&filter->drain->charging, &filter->charging, step->start_ns);
	if (step->start_ns < filter->charging.start_ns)
		filter->consume(filter->context, step);
}

int drain_visit(struct drain *drain, drain_consumer *consume, void *context)
{
	struct charging_filter filter = { drain, .consume = consume, .context = context };

	if (drain->part_count == 1)
		return read_rails(drain, consume, context);
	spool_rewind(&drain->charging);
	return sum_parts(drain, skip_charging, &filter) ?: spool_check(&drain->charging);
}

/* Adds the rail's reverse flow too, even if --rails does not select it. */
static bool add_rail(struct drain *drain, size_t position)
{
	const struct trace_rails *rails = &drain->report->index->rails;
	const struct trace_rail *rail = drain->report->rails[position].rail;
	bool reverses = false;

	drain->name = drain->part_count ? "total" : rail->name;
	drain->polled |= !trace_rail_is_counter(rail);
	APPEND(drain->parts, drain->part_count) = (struct drain_part){ rail, position };
	FOR_EACH(other, rails->all, rails->count) {
		if ((*other)->forward != rail)
			continue;
		APPEND(drain->parts, drain->part_count) = (struct drain_part){ *other };
		reverses = true;
	}
	return reverses;
}

int drain_init(struct drain *drain, const struct report *report, bool rails_chosen)
{
	const struct summary *summary = &report->summary;
	size_t count = 0;
	bool reverses = false;

	*drain = (struct drain){ report };
	FOR_EACH(rail, summary->rails, summary->count) {
		if (summary->total.exists ? !rail->in_total : rail->reverse || rail->parent)
			continue;
		reverses |= add_rail(drain, (size_t)(rail - summary->rails));
		if (count++ <= MAX_RAILS_NAMED)
			text_append(&drain->rail_names, ", ", "%s",
				    count > MAX_RAILS_NAMED ? "..." : rail->name);
	}
	if (!count) {
		log_error("--battery needs a rail that draws power, and --rails selects only "
			  "reverse flow");
		return -EINVAL;
	}
	if (count > 1 && !summary->total.exists && !rails_chosen) {
		log_error("the rails (%s) have no total, so name those that the battery "
			  "supplies with --rails",
			  drain->rail_names);
		return -EINVAL;
	}
	drain->assumes_separate = count > 1 && (!summary->total.exists || summary->total.assumed);
	if (drain->part_count == 1)
		return 0;
	return read_rails(drain, NULL, NULL) ?: reverses ? find_charging(drain) : 0;
}

void drain_done(struct drain *drain)
{
	FOR_EACH(part, drain->parts, drain->part_count)
		spool_done(&part->steps);
	free(drain->parts);
	free(drain->rail_names);
	spool_done(&drain->charging);
}
