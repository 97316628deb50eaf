// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/readings.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "hal/limits.h"
#include "hal/logs/layout/rail_names.h"
#include "hal/logs/layout/time_columns.h"
#include "hal/logs/reader/rail_cells.h"
#include "hal/logs/reader/running_total.h"

/* Together, these keep a rail's microjoules within 64 bits. */
#define MAX_POWER_W 1e5
#define MAX_SPAN_NS (5 * 365 * 86400 * NS_PER_S)
#define MAX_TOTAL_J 9e12

struct source {
	struct log_rail rail;
	const struct layout_rail *columns;
	enum log_gap pending_gap;
	/* For a counter: the joules so far, and when they last rose. */
	double joules;
	int64_t moved_ns;
	struct running_total total;
};

/* The rails of one value of the column that splits the rows, or all rails if there is none. */
struct group {
	char *key;
	struct source *sources;
	uint64_t row_count, last_line;
	int64_t last_ns;
};

struct readings {
	struct layout *layout;
	struct values *values;
	struct log_description *description;
	const struct log_handler *handler;
	void *context;
	struct group *groups;
	size_t group_count;
	/* The first row's time, and whether the keys are in the names of the rails. */
	int64_t first_row_ns;
	bool names_keys;
};

/* Whether each row has the energy of the time that it ends. */
static bool covers_interval(const struct layout *layout, const struct layout_rail *rail)
{
	return rail->role == ROLE_ROW_ENERGY || (layout->duration && rail->role < ROLE_ENERGY);
}

__attribute__((noinline)) static struct group *add_group(struct readings *readings, const char *key)
{
	const struct layout *layout = readings->layout;
	struct log_description *description = readings->description;
	struct source *sources = xcalloc(layout->rail_count, sizeof(*sources));
	bool names_key = readings->names_keys || readings->group_count;

	for (size_t i = 0; i < layout->rail_count; i++) {
		const struct layout_rail *rail = &layout->rails[i];
		AUTO_FREE char *name =
			names_key ? rail_name_with_key(layout, rail, key) : xstrdup(rail->name);

		sources[i] = (struct source){
			{ description->rail_count, rail_name_make_unique(description, name),
			  rail->role >= ROLE_ENERGY || layout->duration ? METHOD_COUNTER
			  : rail->role == ROLE_POWER			? METHOD_POWER
									: METHOD_VOLTAGE_CURRENT,
			  rail_describe_source(layout, rail, key) },
			rail,
			.total = RUNNING_TOTAL_START,
		};
		APPEND(description->rails, description->rail_count) = &sources[i].rail;
	}
	APPEND(readings->groups, readings->group_count) =
		(struct group){ xstrdup(key), sources, .last_ns = readings->first_row_ns };
	return &readings->groups[readings->group_count - 1];
}

/* Returns NULL if the row has a new key, and no more rails may be added. */
static struct group *group_of(struct readings *readings, const struct row *row, bool may_add)
{
	const struct layout *layout = readings->layout;
	const char *key = layout_key(layout, row);

	FOR_EACH(group, readings->groups, readings->group_count)
		if (!layout->split || text_equal(group->key, key))
			return group;
	if (!may_add || readings->description->rail_count + layout->rail_count > MAX_RAILS)
		return NULL;
	return add_group(readings, key);
}

__attribute__((noinline)) static char *read_duration(struct readings *readings,
						     const struct row *row, int64_t *ns)
{
	const struct column *column = readings->layout->duration;
	struct unit unit = column->heading.unit;
	struct number number;
	char *problem =
		values_parse_amount(readings->values, row, column, QUANTITY_TIME, &number, &unit);

	if (problem || (number_ns(&number, unit, ns) && *ns > 0 && *ns < MAX_SPAN_NS))
		return problem;
	return xasprintf("%s is not between 1 ns and 5 years; correct it", column->label);
}

/* Returns when the interval that a rail's first row covers began. perf's first begins at 0. */
static int64_t interval_start_ns(const struct readings *readings, int64_t end_ns,
				 int64_t duration_ns)
{
	int64_t start_ns = end_ns - (duration_ns ?: readings->description->step_ns);

	return end_ns > 0 && (start_ns < 0 || start_ns < readings->description->step_ns / 4)
		       ? 0
		       : start_ns;
}

/* A summary below the data must not add rails. */
static bool may_add_rails(const struct layout *layout, const struct row *row)
{
	return row == layout->first ||
	       (layout->rail_count && row->count >= layout->min_cells &&
		cell_is_number(row_cell(row, layout->rails->reading->index), &(struct number){}) &&
		(!layout->time.main || cell_is_value(row_cell(row, layout->time.main->index))));
}

static void add_first_rails(struct readings *readings)
{
	const struct layout *layout = readings->layout;
	const char *first_key = layout_key(layout, layout->first);

	readings->names_keys = !cell_is_digits(first_key) && !layout->options->name_count;
	FOR_EACH_DATA_ROW(row, layout)
		readings->names_keys |= !text_equal(layout_key(layout, row), first_key) &&
					may_add_rails(layout, row);
	FOR_EACH_DATA_ROW(row, layout)
		if (may_add_rails(layout, row))
			group_of(readings, row, true);
}

struct readings *readings_new(struct layout *layout, struct times *times,
			      struct log_description *description,
			      const struct log_handler *handler, void *context)
{
	struct readings *readings = xcalloc(1, sizeof(*readings));
	struct times copy = *times;
	int64_t duration_ns = 0;

	*readings = (struct readings){ layout, times->values, description, handler, context };
	free(times_parse(&copy, layout->first, &readings->first_row_ns));
	if (layout->duration)
		free(read_duration(readings, layout->first, &duration_ns));
	duration_ns = MAX(MIN(duration_ns, MAX_SPAN_NS), 0);
	*description = (struct log_description){
		.has_times = layout->time.main || layout->rate_hz || layout->duration,
		.has_wall_times = times_are_wall(times, readings->first_row_ns),
		.first_ns = readings->first_row_ns,
		.step_ns = layout->rate_hz ? MAX(llround(1e9 / layout->rate_hz), 1)
					   : (times->step_ns ?: duration_ns),
		.resolution_ns = times->resolution_ns,
		.time_source = time_columns_describe(layout),
		.has_rate = layout->rate_hz != 0,
		.averages = layout->options->averages,
	};
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (covers_interval(layout, rail) && (layout->time.main || !layout->duration))
			description->first_ns =
				interval_start_ns(readings, readings->first_row_ns, duration_ns);
	if (!description->has_times)
		description->first_ns = layout->first->arrival_ns;
	add_first_rails(readings);
	return readings;
}

void readings_free(struct readings *readings)
{
	if (!readings)
		return;
	FOR_EACH(rail, readings->description->rails, readings->description->rail_count) {
		free((*rail)->name);
		free((*rail)->source);
	}
	FOR_EACH(group, readings->groups, readings->group_count) {
		free(group->key);
		free(group->sources);
	}
	free(readings->description->rails);
	free(readings->description->time_source);
	free(readings->groups);
	free(readings);
}

char *readings_check_first_row(struct readings *readings)
{
	const struct layout *layout = readings->layout;
	char *problem =
		layout->duration ? read_duration(readings, layout->first, &(int64_t){ 0 }) : NULL;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		problem = problem
				  ?: rail_cells_read(readings->values, layout->first, rail,
						     &(double){ 0 }, &(double){ 0 },
						     &(enum log_gap){ 0 });
	readings->values->error_codes = 0;
	return problem;
}

static char *deliver(const struct readings *readings, const struct log_reading *reading)
{
	return readings->handler->reading(readings->context, reading);
}

static char *check_power(const struct layout_rail *rail, double watts, double total_j)
{
	if (fabs(watts) <= MAX_POWER_W && total_j < MAX_TOTAL_J)
		return NULL;
	return xasprintf("%s comes to %g W, which is over the limit of 100 kW; check its "
			 "unit, or give an error code with --error-code",
			 rail->reading->label, watts);
}

/* Sets the reading's value to the rail's joules so far. */
__attribute__((noinline)) static char *
count_energy(struct readings *readings, struct source *source, struct log_reading *reading,
	     bool has_value, double amount, double scale, bool is_first, int64_t duration_ns)
{
	const struct layout_rail *rail = source->columns;
	bool is_interval = covers_interval(readings->layout, rail);
	char *problem = NULL;
	double joules = 0;

	if (is_first)
		source->moved_ns = reading->time_ns;
	if (is_first && is_interval && !readings->layout->options->is_live) {
		struct log_reading start = *reading;

		start.time_ns = MAX(interval_start_ns(readings, reading->time_ns, duration_ns),
				    readings->description->first_ns);
		start.gap = LOG_GAP_NONE;
		source->moved_ns = start.time_ns;
		if ((problem = deliver(readings, &start)))
			return problem;
	} else if (is_first && is_interval) {
		amount = 0;
	}
	if (has_value && is_interval)
		joules = amount * scale *
			 (rail->role == ROLE_ROW_ENERGY ? 1 : seconds_from_ns(duration_ns));
	else if (has_value)
		joules = running_total_advance(&source->total, rail->counts_down ? -amount : amount,
					       scale, reading);

	double seconds = fmax(seconds_from_ns(reading->time_ns - source->moved_ns), 1);

	if (has_value && (problem = check_power(rail, joules / seconds, source->joules)))
		return problem;
	if (joules < 0) {
		reading->gap = LOG_GAP_BAD_VALUE;
	} else if (joules > 0) {
		source->joules += joules;
		source->moved_ns = reading->time_ns;
	}
	reading->value = has_value || is_interval ? source->joules : NAN;
	return NULL;
}

static char *add_reading(struct readings *readings, const struct row *row, struct source *source,
			 int64_t time_ns, bool is_first, int64_t duration_ns)
{
	double amount = 0, scale = 1;
	enum log_gap gap = LOG_GAP_NONE;
	char *problem =
		rail_cells_read(readings->values, row, source->columns, &amount, &scale, &gap);

	if (problem)
		return problem;

	struct log_reading reading = { &source->rail, time_ns, row->arrival_ns,
				       .gap = gap ?: source->pending_gap, .line = row->line };

	source->pending_gap = LOG_GAP_NONE;
	if (source->rail.method == METHOD_COUNTER) {
		problem = count_energy(readings, source, &reading, !gap, amount, scale, is_first,
				       duration_ns);
	} else {
		reading.value = gap ? NAN : amount * scale;
		problem = gap ? NULL : check_power(source->columns, reading.value, 0);
	}
	return problem ?: deliver(readings, &reading);
}

__attribute__((noinline)) static char *add_exported_row(struct readings *readings,
							const struct row *row, int64_t time_ns)
{
	const struct export_columns *columns = &readings->layout->exported;
	struct number number;
	char *problem = values_parse_number(readings->values, row, columns->energy, &number);

	return problem
		       ?: readings->handler->exported_row(
				  readings->context,
				  &(struct log_exported_row){
					  row_cell(row, columns->rail->index),
					  row_cell(row, columns->subsystem->index), time_ns,
					  number_value(&number, (struct unit){ .exponent = 6,
									       .multiple = 1 }),
					  !text_equal(row_cell(row, columns->gap->index), "0"),
					  !text_equal(row_cell(row, columns->simulated->index),
						      "0"),
					  row->line });
}

static char *check_order(const struct readings *readings, const struct group *group,
			 const struct row *row, int64_t time_ns)
{
	uint64_t line = group->last_line ?: readings->layout->first->line;

	if (time_ns < group->last_ns)
		return xasprintf("the time is before that of line %" PRIu64
				 "; sort the rows by time, or import the part above with "
				 "--last-line %" PRIu64,
				 line, row->line - 1);
	if (time_ns - readings->first_row_ns > MAX_SPAN_NS)
		return xstrdup(
			"the time is over 5 years after the first row's; check it, and its unit");
	return NULL;
}

char *readings_add_row(struct readings *readings, const struct row *row, int64_t time_ns)
{
	struct layout *layout = readings->layout;
	bool is_live = layout->options->is_live;
	struct group *group = group_of(readings, row, !is_live);
	int64_t duration_ns = 0;

	if (!group && is_live) {
		warnings_add(&layout->warnings,
			     "left out the rows where %s is '%.60s', since the first rows had none",
			     layout->split->label, layout_key(layout, row));
		return NULL;
	}
	if (!group)
		return xasprintf(
			"the values of %s make more than 1,024 rails; choose one with --rows",
			layout->split->label);

	char *problem = layout->duration ? read_duration(readings, row, &duration_ns) : NULL;

	if (problem)
		return problem;
	if (layout->rate_hz)
		time_ns = readings->first_row_ns +
			  llround(fmin((double)group->row_count * 1e9 / layout->rate_hz,
				       2 * (double)MAX_SPAN_NS));
	else if (!layout->time.main)
		time_ns = layout->duration ? MIN(group->last_ns + duration_ns, 2 * MAX_SPAN_NS)
					   : row->arrival_ns;
	if (!is_live)
		problem = check_order(readings, group, row, time_ns);
	if (!problem && layout->exported.rail)
		problem = add_exported_row(readings, row, time_ns);
	for (size_t i = 0; i < layout->rail_count && !problem; i++)
		problem = add_reading(readings, row, &group->sources[i], time_ns, !group->row_count,
				      duration_ns);
	group->row_count++;
	group->last_ns = time_ns;
	group->last_line = row->line;
	readings->description->row_count++;
	return problem;
}

void readings_mark_gap(struct readings *readings)
{
	FOR_EACH(group, readings->groups, readings->group_count)
		FOR_EACH(source, group->sources, readings->layout->rail_count)
			source->pending_gap = LOG_GAP_BAD_VALUE;
}

void readings_finish(struct readings *readings)
{
	struct layout *layout = readings->layout;

	rail_cells_add_warnings(readings->values, layout);
	FOR_EACH(group, readings->groups, readings->group_count)
		FOR_EACH(source, group->sources, layout->rail_count)
			if (source->total.falls)
				warnings_add(
					&layout->warnings,
					"the counter of %s goes back at line %" PRIu64 " (%" PRIu64
					" in all), and no energy is counted there; if "
					"each row has an energy of its own, use --energy-per-row",
					source->rail.name, source->total.first_fall_line,
					source->total.falls);
}
