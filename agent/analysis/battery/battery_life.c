// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/battery_life.h"

#include <inttypes.h>
#include <math.h>

#include "agent/output/table.h"
#include "base/clock.h"

#define MIN_CYCLES 5
#define MIN_SAMPLES_IN_BURST 3
/* What changes the result by less than this share gets no warning. */
#define NEGLIGIBLE 0.01
#define MAX_CHANCE_ERROR 0.02
#define YEAR_S (365.25 * 86400)

const char *life_format(char *buffer, double seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "years", YEAR_S }, { "days", 86400 }, { "hours", 3600 }, { "minutes", 60 }
	};

	FOR_EACH(unit, units, COUNT_OF(units))
		if (seconds >= 2 * unit->seconds)
			return amount_format(buffer, seconds / unit->seconds, "", unit->name);
	return amount_format(buffer, seconds, "", "s");
}

static void add_up_kinds(struct battery_life *life)
{
	double joules = 0, slowest_s = 0;

	life->mean_w = life->kinds.floor_w;
	life->cycles = NAN;
	FOR_EACH(kind, life->kinds.all, life->kinds.count) {
		life->mean_w += kind->mean_w;
		life->burst_count += kind->count;
		joules += kind->joules * (double)kind->count;
		if (kind->regular && kind->cycle_s > slowest_s) {
			slowest_s = kind->cycle_s;
			life->cycles = (double)kind->cycles;
		}
	}
	life->burst_j = life->burst_count ? joules / (double)life->burst_count : NAN;
	life->life_s = life->mean_w > 0 ? life->capacity.joules / life->mean_w : NAN;
}

static void state_assumptions(struct battery_life *life, const struct drain *drain)
{
	struct warnings *list = &life->assumptions;

	warnings_add(list,
		     "The battery delivers all of its %s, with no loss to self-discharge, cold, "
		     "age, high currents or a cut-off voltage.",
		     AMOUNT_TEXT(life->capacity.joules / 3600, "Wh"));
	warnings_add(list, "It supplies %s and nothing else, with no loss in a regulator.",
		     drain->rail_names);
	if (drain->assumes_separate)
		warnings_add(list, "None of those rails measures a part of another.");
	if (!isnan(life->capacity.volts))
		warnings_add(list,
			     "It stays at %g V. Charge and current are given at that voltage.",
			     life->capacity.volts);
	warnings_add(list, "The device goes on as in the %s that were measured.%s",
		     LIFE_TEXT(life->measured_s),
		     isnan(life->cycles) ? ""
					 : " Regular bursts count by whole cycles, wherever the "
					   "trace begins and ends.");
	if (drain->netted_ns)
		warnings_add(list,
			     "Reverse flow, which took %s in all, is subtracted from the drain. It "
			     "is noise, or a source that goes on charging the battery.",
			     LIFE_TEXT(seconds_from_ns(drain->netted_ns)));
}

static void warn_about_rare_bursts(struct battery_life *life, const struct report *report,
				   double share, int64_t count)
{
	int64_t end_ns = life->kinds.start_up_end_ns;
	AUTO_FREE char *hint = NULL;

	if (end_ns && end_ns < report->from_ns + (report->to_ns - report->from_ns) / 2)
		hint = xasprintf(
			" If the first burst is a start-up, leave it out with --from %.3fs.",
			seconds_from_ns(end_ns - report->index->first_ns) + 0.001);
	warnings_add(&life->warnings,
		     "Too few cycles: %.0f%% of the drain is from %" PRId64 " burst%s that may not "
		     "recur at this rate. Record for longer.%s",
		     100 * share, count, plural(count), hint ?: "");
}

static void warn_about_kinds(struct battery_life *life, const struct drain *drain)
{
	const struct burst_kind *slowest = NULL;
	double rare_share = 0, variance = 0;
	int64_t rare_count = 0;
	bool undersampled = false;

	FOR_EACH(kind, life->kinds.all, life->kinds.count) {
		double share = kind->mean_w / life->mean_w;

		if (share < NEGLIGIBLE)
			continue;
		undersampled |= drain->polled && kind->steps < MIN_SAMPLES_IN_BURST;
		if (kind->regular) {
			if (kind->cycles < MIN_CYCLES &&
			    (!slowest || kind->cycle_s > slowest->cycle_s))
				slowest = kind;
		} else if (kind->count <= MIN_CYCLES) {
			rare_share += share;
			rare_count += kind->count;
		} else {
			double count = (double)kind->count;

			/* Where the trace begins and ends adds 1/6 to the variance of the count. */
			variance += share * share * (count * kind->spacing_variance + 1.0 / 6) /
				    (count * count);
		}
	}
	if (slowest)
		warnings_add(&life->warnings,
			     "Too few cycles: the trace has %" PRId64 " whole cycle%s of the "
			     "bursts of %s. Record for at least %s.",
			     slowest->cycles, plural(slowest->cycles),
			     AMOUNT_TEXT(slowest->joules, "J"),
			     LIFE_TEXT((MIN_CYCLES + 1) * slowest->cycle_s));
	if (rare_count)
		warn_about_rare_bursts(life, drain->report, rare_share, rare_count);
	if (sqrt(variance) > MAX_CHANCE_ERROR)
		warnings_add(&life->warnings,
			     "Some bursts have no steady cycle. If they come at random, the life "
			     "has a standard error of %.0f%%. Record for longer.",
			     100 * sqrt(variance));
	if (undersampled)
		warnings_add(&life->warnings,
			     "Some bursts last under %d samples, so their energy is rough, and "
			     "others may have been missed. Sample faster.",
			     MIN_SAMPLES_IN_BURST);
}

/* Returns the time in suspends whose energy is unknown for one of the drain's rails. */
static double unmeasured_suspend_s(const struct report *report)
{
	int64_t ns = 0;

	FOR_EACH(suspend, report->suspends.all, report->suspends.count)
		if (isnan(suspend->total_j))
			ns += suspend->end_ns - suspend->start_ns;
	return seconds_from_ns(ns);
}

static void warn_about_time_left_out(struct battery_life *life, const struct drain *drain,
				     const struct bursts *bursts)
{
	const struct report *report = drain->report;
	double span_s = seconds_from_ns(report->to_ns - report->from_ns);
	double charging_s = seconds_from_ns(drain->charging_ns);
	double unknown_s = span_s - life->measured_s - charging_s;

	if (charging_s)
		warnings_add(&life->warnings,
			     "The battery was charging for %s (%.0f%% of the time), which is left "
			     "out. If it was not, the current has the wrong sign.",
			     LIFE_TEXT(charging_s), 100 * charging_s / span_s);
	if (unknown_s >= NEGLIGIBLE * span_s && unknown_s)
		warnings_add(
			&life->warnings,
			"The power is unknown for %s (%.0f%% of the time), which is left out.%s",
			LIFE_TEXT(unknown_s), 100 * unknown_s / span_s,
			unmeasured_suspend_s(report) >= NEGLIGIBLE * span_s
				? " That includes suspends, so this is the life of a "
				  "machine that stays awake more."
				: " Gaps may hide bursts.");
	if (bursts->zero_ns > bursts->measured_ns / 2 ||
	    seconds_from_ns(bursts->longest_zero_ns) > NEGLIGIBLE * life->measured_s)
		warnings_add(&life->warnings,
			     "The power is exactly 0 for %.0f%% of the time. If the device was off "
			     "or on a charger, or the meter cannot resolve its floor, the life is "
			     "too long.",
			     100 * (double)bursts->zero_ns / (double)bursts->measured_ns);
}

static void find_warnings(struct battery_life *life, const struct drain *drain,
			  const struct bursts *bursts)
{
	struct warnings *warnings = &life->warnings;

	if (isnan(life->life_s))
		warnings_add(warnings, "The battery life is unknown, since %s.",
			     life->measured_s || drain->charging_ns ? "the trace shows no net drain"
								    : "no power was measured");
	else if (!life->burst_count)
		warnings_add(warnings,
			     "No burst stands out from the floor. If the device wakes less often "
			     "than every %s%s, the life is too long.",
			     LIFE_TEXT(life->measured_s),
			     drain->polled ? ", or only between two samples" : "");
	else
		warn_about_kinds(life, drain);
	if (life->mean_w > 0 && life->kinds.floor_w < -NEGLIGIBLE * life->mean_w)
		warnings_add(warnings, "The floor is below 0. Unless a source such as a solar cell "
				       "charges the battery, the meter has an offset and the life "
				       "is too long.");
	warn_about_time_left_out(life, drain, bursts);
	if (drain->report->summary.total.exists && drain->report->summary.total.partial)
		warnings_add(warnings, "The total lacks a meter, so the life may be too long.");
	if (life->life_s > 10 * YEAR_S)
		warnings_add(warnings, "Over so many years, self-discharge limits most batteries.");
}

struct battery_life *battery_life_new(const struct report *report, struct capacity capacity,
				      bool rails_chosen)
{
	struct battery_life *life = xcalloc(1, sizeof(*life));
	struct drain drain;
	struct bursts bursts = {};
	int error = drain_init(&drain, report, rails_chosen)
			    ?: bursts_find(&bursts, &drain)
			       ?: burst_kinds_find(&life->kinds, &bursts, drain.polled);

	if (!error) {
		life->capacity = capacity;
		life->rail = drain.name;
		life->measured_s = seconds_from_ns(bursts.measured_ns);
		life->recorded_mean_w = bursts.measured_ns ? bursts.joules / life->measured_s : NAN;
		add_up_kinds(life);
		state_assumptions(life, &drain);
		find_warnings(life, &drain, &bursts);
	}
	bursts_done(&bursts);
	drain_done(&drain);
	if (!error)
		return life;
	battery_life_free(life);
	return NULL;
}

void battery_life_free(struct battery_life *life)
{
	if (!life)
		return;
	warnings_done(&life->assumptions);
	warnings_done(&life->warnings);
	free(life);
}
