// SPDX-License-Identifier: Apache-2.0
#include "agent/service/trigger.h"

#include "agent/core/config/rail_rules.h"
#include "agent/core/limits.h"
#include "base/clock.h"

/* A counter that stands still for longer than this is taken to be at 0 W. */
#define LONGEST_STEP_NS (1200 * NS_PER_MS)

/* One rail, seen at the trigger's own rate whatever others read it at. */
struct watched {
	/* NULL if the trigger is not about it. */
	const struct rail *rail;
	int64_t period_ns, deadline_ns;
	/* A time of 0 means none. */
	struct point last, rise;
	/* It has fired for this spike, and waits for the power to fall. */
	bool spent;
	/* `last` is a moment at which a counter moved. */
	bool aligned;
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

static double watts_between(const struct point *from, const struct point *to)
{
	return (double)(to->forward_uj - from->forward_uj) * 1e3 /
	       (double)(to->time_ns - from->time_ns);
}

static void judge(struct trigger *trigger, struct watched *watched, const struct point *point)
{
	const struct trigger_rule *rule = &trigger->rule;

	if (watts_between(&watched->last, point) <= rule->above_w) {
		watched->rise.time_ns = 0;
		watched->spent = false;
		return;
	}
	if (!watched->rise.time_ns)
		watched->rise = watched->last;
	if (watched->spent || point->time_ns - watched->rise.time_ns < rule->duration_ns ||
	    (trigger->times_fired && point->time_ns - trigger->fired_ns < rule->cooldown_ns))
		return;
	watched->spent = true;
	trigger->fired_ns = point->time_ns;
	trigger->times_fired++;
	trigger->fire(trigger->context,
		      &(struct spike){ rule->name, watched->rail, watched->rise.time_ns,
				       point->time_ns, watts_between(&watched->rise, point) });
}

/* A counter may move in steps, so its power is known only from one move to another. */
static void take_point(struct trigger *trigger, struct watched *watched, const struct point *point)
{
	bool has_last = watched->last.time_ns,
	     moved = point->forward_uj != watched->last.forward_uj;
	bool is_counter = watched->rail->method == METHOD_COUNTER;

	if (has_last && is_counter && !moved &&
	    point->time_ns - watched->last.time_ns < LONGEST_STEP_NS)
		return;
	if (has_last && (!is_counter || !moved || watched->aligned))
		judge(trigger, watched, point);
	watched->aligned = has_last && moved;
	watched->last = *point;
}

static void take(struct listener *listener, const struct point *points, size_t count)
{
	struct trigger *trigger = CONTAINER_OF(listener, struct trigger, listener);

	FOR_EACH(point, points, count) {
		if (point->rail >= trigger->rail_count || !trigger->rails[point->rail].rail)
			continue;

		struct watched *watched = &trigger->rails[point->rail];

		/* Nothing is known of the power in a gap. */
		if (point->gap)
			watched->last.time_ns = watched->rise.time_ns = watched->deadline_ns = 0;
		if (point->flags & POINT_NOTICE || point->tick_ns < watched->deadline_ns ||
		    point->time_ns <= watched->last.time_ns)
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
