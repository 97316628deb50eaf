// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/trigger.h"

#include <sys/param.h>

#include "agent/energy/power_window.h"
#include "agent/record/rail_rules.h"
#include "base/clock.h"
#include "hal/limits.h"

/* The trigger's state for one rail. It skips samples that come faster than its own rate. */
struct watched_rail {
	/* NULL if the trigger's patterns do not select this rail. */
	const struct rail *rail;
	int64_t period_ns, deadline_ns;
	struct energy_sum total;
	/* The energy since the power rose, and how stale the counter may have been at the rise. */
	struct power_window window;
	int64_t rise_lag_ns;
	/* The trigger has fired for this spike, and is rearmed when the power falls. */
	bool has_fired;
};

struct trigger {
	struct listener listener;
	struct recorder *recorder;
	struct trigger_rule rule;
	void (*fire)(void *data, const struct spike *spike);
	void *data;
	/* Indexed by rail. */
	struct watched_rail *rails;
	size_t rail_count;
	int64_t fired_ns;
	uint64_t times_fired;
};

static int64_t watch_rail_and_return_period(struct listener *listener, const struct rail *rail)
{
	struct trigger *trigger = CONTAINER_OF(listener, struct trigger, listener);

	while (trigger->rail_count <= rail->number)
		APPEND(trigger->rails, trigger->rail_count) = (struct watched_rail){};

	struct watched_rail *watched = &trigger->rails[rail->number];

	if (!rail_is_chosen(rail, trigger->rule.rails)) {
		*watched = (struct watched_rail){};
		return 0;
	}
	watched->rail = rail;
	watched->period_ns = rail_period_ns(rail, trigger->rule.rate_hz, DEFAULT_RATE_HZ);
	return watched->period_ns;
}

/* Returns how much older than its timestamp the point's counter value may be. */
static int64_t counter_lag_ns(const struct watched_rail *watched, const struct point *point)
{
	if (!(point->flags & POINT_MAY_LAG))
		return 0;
	return watched->window.lag_ns ?: MIN(watched->rail->spec.update_ns, watched->period_ns);
}

/*
 * A lagging counter makes the power uncertain. A spike continues while the power may be above the
 * threshold, but the trigger fires only when the power has certainly been above it.
 */
static void check_point_and_fire(struct trigger *trigger, struct watched_rail *watched,
				 const struct point *point)
{
	const struct trigger_rule *rule = &trigger->rule;
	struct power_window *window = &watched->window;
	double uj = energy_sum_advance(&watched->total, point_forward(point));
	int64_t step_ns = point->time_ns - window->known_ns;
	enum change_status change = power_window_add(window, point, uj);

	if (change == CHANGE_PENDING)
		return;

	int64_t shortest_ns = MAX(step_ns - counter_lag_ns(watched, point), step_ns / 2);

	if (change == CHANGE_START || uj * 1e3 <= rule->above_w * (double)shortest_ns ||
	    power_window_watts(window) <= rule->above_w) {
		watched->has_fired &= change == CHANGE_START;
		watched->rise_lag_ns = counter_lag_ns(watched, point);
		power_window_clear(window);
		return;
	}
	if (watched->has_fired || window->ns < rule->duration_ns ||
	    window->uj * 1e3 <= rule->above_w * (double)(window->ns + watched->rise_lag_ns) ||
	    (trigger->times_fired && point->time_ns - trigger->fired_ns < rule->cooldown_ns))
		return;
	watched->has_fired = true;
	trigger->fired_ns = point->time_ns;
	trigger->times_fired++;
	trigger->fire(trigger->data,
		      &(struct spike){ rule->name, watched->rail, point->time_ns - window->ns,
				       point->time_ns, power_window_watts(window) });
}

static void check_points_for_spikes(struct listener *listener, const struct point *points,
				    size_t count)
{
	struct trigger *trigger = CONTAINER_OF(listener, struct trigger, listener);

	FOR_EACH(point, points, count) {
		if (point->rail >= trigger->rail_count || !trigger->rails[point->rail].rail)
			continue;

		struct watched_rail *watched = &trigger->rails[point->rail];

		/* The power during a gap is unknown. */
		if (point->gap) {
			power_window_restart(&watched->window);
			watched->deadline_ns = 0;
		}
		if (point->flags & POINT_GAP_START || point->tick_ns < watched->deadline_ns ||
		    point->time_ns <= watched->window.known_ns)
			continue;
		check_point_and_fire(trigger, watched, point);
		watched->deadline_ns = next_multiple_of_period(point->tick_ns, watched->period_ns);
	}
}

void trigger_set_rule(struct trigger *trigger, const struct trigger_rule *rule)
{
	trigger_rule_done(&trigger->rule);
	trigger->rule = *rule;
	trigger->rule.name = xstrdup(rule->name);
	trigger->rule.rails = xstrdup(rule->rails);
}

struct trigger *trigger_new(struct recorder *recorder, const struct trigger_rule *rule,
			    void (*fire)(void *data, const struct spike *spike), void *data)
{
	struct trigger *trigger = xcalloc(1, sizeof(*trigger));

	*trigger = (struct trigger){ { watch_rail_and_return_period, check_points_for_spikes },
				     recorder,
				     .fire = fire,
				     .data = data };
	trigger_set_rule(trigger, rule);
	recorder_listen(recorder, &trigger->listener);
	return trigger;
}

void trigger_free(struct trigger *trigger)
{
	recorder_unlisten(trigger->recorder, &trigger->listener);
	trigger_rule_done(&trigger->rule);
	free(trigger->rails);
	free(trigger);
}

const char *trigger_name(const struct trigger *trigger)
{
	return trigger->rule.name;
}

uint64_t trigger_times_fired(const struct trigger *trigger)
{
	return trigger->times_fired;
}
