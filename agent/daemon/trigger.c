// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/trigger.h"

#include <sys/param.h>

#include "agent/energy/power_window.h"
#include "agent/record/rail_rules.h"
#include "base/clock.h"
#include "hal/limits.h"

/* One rail, seen at the trigger's own rate whatever others read it at. */
struct watched {
	/* NULL if the trigger is not about it. */
	const struct rail *rail;
	int64_t period_ns, deadline_ns;
	struct energy_sum total;
	/* Since the power rose, and how much earlier than that its energy may have begun. */
	struct power_window window;
	int64_t rise_lag_ns;
	/* It has fired for this spike, and waits for the power to fall. */
	bool spent;
};

struct trigger {
	struct listener listener;
	struct recorder *recorder;
	struct trigger_rule rule;
	void (*fire)(void *context, const struct spike *spike);
	void *context;
	/* Indexed by rail. */
	struct watched *rails;
	size_t rail_count;
	int64_t fired_ns;
	uint64_t times_fired;
};

static int64_t period_of(struct listener *listener, const struct rail *rail)
{
	struct trigger *trigger = CONTAINER_OF(listener, struct trigger, listener);

	while (trigger->rail_count <= rail->number)
		APPEND(trigger->rails, trigger->rail_count) = (struct watched){};

	struct watched *watched = &trigger->rails[rail->number];

	if (!rail_is_chosen(rail, trigger->rule.rails)) {
		*watched = (struct watched){};
		return 0;
	}
	watched->rail = rail;
	watched->period_ns = rail_period_ns(rail, trigger->rule.rate_hz, DEFAULT_RATE_HZ);
	return watched->period_ns;
}

/* How much earlier than its last point the energy may have got there. */
static int64_t lag_ns(const struct watched *watched, const struct point *point)
{
	if (!(point->flags & POINT_MAY_LAG))
		return 0;
	return watched->window.lag_ns ?: MIN(watched->rail->spec.update_ns, watched->period_ns);
}

/* A spike goes on while the power may be above the level, and fires once it surely has been. */
static void take_point(struct trigger *trigger, struct watched *watched, const struct point *point)
{
	const struct trigger_rule *rule = &trigger->rule;
	struct power_window *window = &watched->window;
	double uj = energy_sum_advance(&watched->total, point_forward(point));
	int64_t step_ns = point->time_ns - window->known_ns;
	enum move move = power_window_add(window, point, uj);

	if (move == MOVE_PENDING)
		return;

	int64_t shortest_ns = MAX(step_ns - lag_ns(watched, point), step_ns / 2);

	if (move == MOVE_START || uj * 1e3 <= rule->above_w * (double)shortest_ns ||
	    power_window_watts(window) <= rule->above_w) {
		watched->spent &= move == MOVE_START;
		watched->rise_lag_ns = lag_ns(watched, point);
		power_window_clear(window);
		return;
	}
	if (watched->spent || window->ns < rule->duration_ns ||
	    window->uj * 1e3 <= rule->above_w * (double)(window->ns + watched->rise_lag_ns) ||
	    (trigger->times_fired && point->time_ns - trigger->fired_ns < rule->cooldown_ns))
		return;
	watched->spent = true;
	trigger->fired_ns = point->time_ns;
	trigger->times_fired++;
	trigger->fire(trigger->context,
		      &(struct spike){ rule->name, watched->rail, point->time_ns - window->ns,
				       point->time_ns, power_window_watts(window) });
}

static void take(struct listener *listener, const struct point *points, size_t count)
{
	struct trigger *trigger = CONTAINER_OF(listener, struct trigger, listener);

	FOR_EACH(point, points, count) {
		if (point->rail >= trigger->rail_count || !trigger->rails[point->rail].rail)
			continue;

		struct watched *watched = &trigger->rails[point->rail];

		/* Nothing is known of the power in a gap. */
		if (point->gap) {
			power_window_restart(&watched->window);
			watched->deadline_ns = 0;
		}
		if (point->flags & POINT_NOTICE || point->tick_ns < watched->deadline_ns ||
		    point->time_ns <= watched->window.known_ns)
			continue;
		take_point(trigger, watched, point);
		watched->deadline_ns = deadline_after(point->tick_ns, watched->period_ns);
	}
}

void trigger_change(struct trigger *trigger, const struct trigger_rule *rule)
{
	trigger_rule_done(&trigger->rule);
	trigger->rule = *rule;
	trigger->rule.name = xstrdup(rule->name);
	trigger->rule.rails = xstrdup(rule->rails);
}

struct trigger *trigger_new(struct recorder *recorder, const struct trigger_rule *rule,
			    void (*fire)(void *context, const struct spike *spike), void *context)
{
	struct trigger *trigger = xcalloc(1, sizeof(*trigger));

	*trigger =
		(struct trigger){ { period_of, take }, recorder, .fire = fire, .context = context };
	trigger_change(trigger, rule);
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
