// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/readings.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

/* Together, these keep a rail's microjoules within 64 bits. */
#define MAX_POWER_W 1e5
#define MAX_SPAN_NS (5 * 365 * 86400 * NS_PER_S)
#define MAX_TOTAL_J 9e12
/* The largest shunt voltage that common current monitors can measure. */
#define MAX_SHUNT_VOLTS 0.32
#define MIN_MAINS_VOLTS 90

struct source {
	struct log_rail rail;
	const struct layout_rail *columns;
	enum log_gap pending_gap;
	/* For a counter: the joules so far, when they last rose, and the last row's numbers. */
	double joules;
	int64_t moved_ns;
	double last, last_volts;
	/* What the counter read before it fell, until it moves again. Else NAN. */
	double before_fall;
	uint64_t falls, first_fall_line;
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
	struct log_info *info;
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

static char *describe(const struct layout *layout, const struct layout_rail *rail, const char *key)
{
	static const char *const meanings[] = {
		[ROLE_POWER] = "power",
		[ROLE_CURRENT] = "current",
		[ROLE_ENERGY] = "a running total of energy",
		[ROLE_ROW_ENERGY] = "each row's energy",
		[ROLE_CHARGE] = "a running total of charge",
	};
	const struct log_options *options = layout->options;
	char *text = xasprintf("%s as %s%s (%s)", rail->reading->label,
			       rail->role == ROLE_CURRENT && options->shunt_ohms
				       ? "the drop across the shunt"
				       : meanings[rail->role],
			       rail->counts_down ? " that counts down" : "", rail->why);

	if (rail->voltage)
		text_append(&text, ", ", "times %s", rail->voltage->label);
	else if (rail->role == ROLE_CURRENT || rail->role == ROLE_CHARGE)
		text_append(&text, ", ", "times %g V", options->volts);
	if (rail->factor)
		text_append(&text, " and the power factor ", "%s", rail->factor->label);
	if (layout->split)
		text_append(&text, ", ", "where %s is '%.60s'", layout->split->label, key);
	return text;
}

/* A key such as "0" follows its heading, and one such as "power/energy-pkg/" loses its quantity. */
static char *name_with_key(const struct readings *readings, const struct layout_rail *rail,
			   const char *key)
{
	const struct layout *layout = readings->layout;
	struct heading heading = heading_parse(key, rail->role >= ROLE_ENERGY ? "J" : "W");
	bool is_number = !key[strspn(key, "0123456789")];
	char *name = xasprintf(
		"%s%s",
		is_number ? *layout->split->heading.title ? layout->split->heading.title : "rail"
			  : "",
		*heading.channel ? heading.channel : key);

	if (layout->rail_count > 1 || layout->options->name_count)
		text_append(&name, "_", "%s", rail->name);
	heading_done(&heading);
	return name;
}

static char *unique_name(const struct log_info *info, const char *wanted)
{
	char *name = text_to_valid_utf8(wanted, MAX_NAME_BYTES);

	if (text_equal(strrchr(name, '.'), ".reverse"))
		*strrchr(name, '.') = '_';
	for (size_t i = 0; i < info->rail_count; i++) {
		if (text_equal(info->rails[i]->name, name)) {
			AUTO_FREE char *stem =
				text_to_valid_utf8(name, MAX_NAME_BYTES - strlen("_1024"));

			free(name);
			name = xasprintf("%s_%zu", stem, info->rail_count + 1);
		}
	}
	return name;
}

static const char *key_of(const struct layout *layout, const struct row *row)
{
	return layout->split ? row_cell(row, layout->split->index) : "";
}

/* Returns NULL if the row has a new key, and no more rails may be added. */
static struct group *group_of(struct readings *readings, const struct row *row, bool may_add)
{
	const struct layout *layout = readings->layout;
	struct log_info *info = readings->info;
	const char *key = key_of(layout, row);

	FOR_EACH(group, readings->groups, readings->group_count)
		if (text_equal(group->key, key))
			return group;
	if (!may_add || info->rail_count + layout->rail_count > MAX_RAILS)
		return NULL;

	struct source *sources = xcalloc(layout->rail_count, sizeof(*sources));
	bool names_key = readings->names_keys || readings->group_count;

	for (size_t i = 0; i < layout->rail_count; i++) {
		const struct layout_rail *rail = &layout->rails[i];
		AUTO_FREE char *name =
			names_key ? name_with_key(readings, rail, key) : xstrdup(rail->name);

		sources[i] = (struct source){
			{ info->rail_count, unique_name(info, name),
			  rail->role >= ROLE_ENERGY || layout->duration ? METHOD_COUNTER
			  : rail->role == ROLE_POWER			? METHOD_POWER
									: METHOD_VOLTAGE_CURRENT,
			  describe(layout, rail, key) },
			rail,
			.last = NAN,
			.before_fall = NAN,
		};
		APPEND(info->rails, info->rail_count) = &sources[i].rail;
	}
	APPEND(readings->groups, readings->group_count) =
		(struct group){ xstrdup(key), sources, .last_ns = readings->first_row_ns };
	return &readings->groups[readings->group_count - 1];
}

static char *read_duration(struct readings *readings, const struct row *row, int64_t *ns)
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
	int64_t start_ns = end_ns - (duration_ns ?: readings->info->step_ns);

	return end_ns > 0 && (start_ns < 0 || start_ns < readings->info->step_ns / 4) ? 0
										      : start_ns;
}

struct readings *readings_new(struct layout *layout, struct times *times, struct log_info *info,
			      const struct log_handler *handler, void *context)
{
	struct readings *readings = xcalloc(1, sizeof(*readings));
	struct times copy = *times;
	int64_t duration_ns = 0;

	*readings = (struct readings){ layout, times->values, info, handler, context };
	free(times_parse(&copy, layout->first, &readings->first_row_ns));
	if (layout->duration)
		free(read_duration(readings, layout->first, &duration_ns));
	duration_ns = MAX(MIN(duration_ns, MAX_SPAN_NS), 0);
	*info = (struct log_info){
		.has_times = layout->time.main || layout->rate_hz || layout->duration,
		.has_wall_times = times_are_wall(times, readings->first_row_ns),
		.first_ns = readings->first_row_ns,
		.step_ns = layout->rate_hz ? MAX(llround(1e9 / layout->rate_hz), 1)
					   : (times->step_ns ?: duration_ns),
		.resolution_ns = times->resolution_ns,
		.time_source = times_source(layout),
		.has_rate = layout->rate_hz != 0,
		.averages = layout->options->averages,
	};
	FOR_EACH(rail, layout->rails,
		 layout->time.main || !layout->duration ? layout->rail_count : 0)
		if (covers_interval(layout, rail))
			info->first_ns =
				interval_start_ns(readings, readings->first_row_ns, duration_ns);
	if (!info->has_times)
		info->first_ns = layout->first->arrival_ns;

	const char *first_key = key_of(layout, layout->first);

	readings->names_keys =
		first_key[strspn(first_key, "0123456789")] && !layout->options->name_count;
	/* A summary below the data must not add rails. */
	for (int pass = 0; pass < 2; pass++) {
		FOR_EACH_DATA_ROW(row, layout)
		{
			if (row > layout->first &&
			    (!layout->rail_count || row->count < layout->min_cells ||
			     !cell_is_number(row_cell(row, layout->rails->reading->index),
					     &(struct number){}) ||
			     (layout->time.main &&
			      !cell_is_value(row_cell(row, layout->time.main->index)))))
				continue;
			readings->names_keys |= !text_equal(key_of(layout, row), first_key);
			if (pass)
				group_of(readings, row, true);
		}
	}
	return readings;
}

void readings_free(struct readings *readings)
{
	if (!readings)
		return;
	FOR_EACH(rail, readings->info->rails, readings->info->rail_count) {
		free((*rail)->name);
		free((*rail)->source);
	}
	FOR_EACH(group, readings->groups, readings->group_count) {
		free(group->key);
		free(group->sources);
	}
	free(readings->info->rails);
	free(readings->info->time_source);
	free(readings->groups);
	free(readings);
}

static char *read_factor(struct readings *readings, const struct row *row,
			 const struct column *column, double *factor, enum log_gap *gap)
{
	struct number number;

	if (cell_is_missing(row_cell(row, column->index))) {
		*gap = LOG_GAP_NO_DATA;
		return NULL;
	}

	char *problem = values_parse_number(readings->values, row, column, &number);

	if (problem)
		return problem;
	/* Its sign only says whether the current leads or lags. */
	*factor = fabs(number_value(
		&number, (struct unit){ .exponent = strchr(column->heading.text, '%') ? -2 : 0,
					.multiple = 1 }));
	return *factor <= 1.05
		       ? NULL
		       : xasprintf("%s is above 1; if it is no power factor, add --ignore %zu",
				   column->label, column->index + 1);
}

/* Reads the rail's own number, and what to multiply it by to get watts or joules. */
static char *read_cells(struct readings *readings, const struct row *row,
			const struct layout_rail *rail, double *amount, double *scale,
			enum log_gap *gap)
{
	const struct log_options *options = readings->layout->options;
	double volts = rail->role == ROLE_CURRENT || rail->role == ROLE_CHARGE ? options->volts : 1,
	       factor = 1;
	char *problem = values_parse_reading(readings->values, row, rail->reading, amount, gap);

	if (!problem && rail->voltage)
		problem = values_parse_reading(readings->values, row, rail->voltage, &volts, gap);
	if (!problem && rail->factor)
		problem = read_factor(readings, row, rail->factor, &factor, gap);
	*scale = volts * factor /
		 (rail->role == ROLE_CURRENT && options->shunt_ohms ? options->shunt_ohms : 1);
	return problem;
}

char *readings_check_first_row(struct readings *readings)
{
	const struct layout *layout = readings->layout;
	char *problem =
		layout->duration ? read_duration(readings, layout->first, &(int64_t){ 0 }) : NULL;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		problem = problem
				  ?: read_cells(readings, layout->first, rail, &(double){ 0 },
						&(double){ 0 }, &(enum log_gap){ 0 });
	readings->values->error_codes = 0;
	return problem;
}

/* Returns the joules since the last reading. A counter that falls has restarted, or wrapped. */
static double counter_move(struct source *source, double count, double volts,
			   struct log_reading *reading)
{
	double from = source->last, mean_volts = fabs(volts + source->last_volts) / 2;

	/* A counter that returns to where it was had a bad reading, and did not restart. */
	if (count >= source->before_fall)
		from = source->before_fall;
	if (count != source->last)
		source->before_fall = count < from ? fmax(from, source->before_fall) : NAN;
	source->last = count;
	source->last_volts = volts;
	if (count < from) {
		reading->gap = LOG_GAP_RESET;
		if (!source->falls++)
			source->first_fall_line = reading->line;
	}
	return count > from ? (count - from) * mean_volts : 0;
}

static char *deliver(const struct readings *readings, const struct log_reading *reading)
{
	return readings->handler->reading(readings->context, reading);
}

static char *add_reading(struct readings *readings, const struct row *row, struct source *source,
			 struct log_reading reading, bool is_first, int64_t duration_ns)
{
	const struct layout_rail *rail = source->columns;
	double amount = 0, scale = 1, joules = 0;
	char *problem = read_cells(readings, row, rail, &amount, &scale, &reading.gap);
	bool has_value = !reading.gap, is_interval = covers_interval(readings->layout, rail);

	if (problem)
		return problem;
	reading.rail = &source->rail;
	reading.gap = reading.gap ?: source->pending_gap;
	source->pending_gap = LOG_GAP_NONE;
	if (is_first)
		source->moved_ns = reading.time_ns;
	if (is_first && is_interval && !readings->layout->options->is_live) {
		struct log_reading start = reading;

		start.time_ns = MAX(interval_start_ns(readings, reading.time_ns, duration_ns),
				    readings->info->first_ns);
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
	else if (has_value && source->rail.method == METHOD_COUNTER)
		joules =
			counter_move(source, rail->counts_down ? -amount : amount, scale, &reading);

	double watts =
		source->rail.method == METHOD_COUNTER
			? joules / fmax(seconds_from_ns(reading.time_ns - source->moved_ns), 1)
			: amount * scale;

	if (has_value && !(fabs(watts) <= MAX_POWER_W && source->joules < MAX_TOTAL_J))
		return xasprintf("%s comes to %g W, which is over the limit of 100 kW; check its "
				 "unit, or give an error code with --error-code",
				 rail->reading->label, watts);
	if (joules < 0) {
		reading.gap = LOG_GAP_BAD_VALUE;
	} else if (joules > 0) {
		source->joules += joules;
		source->moved_ns = reading.time_ns;
	}
	reading.value = !has_value && !is_interval		? NAN
			: source->rail.method == METHOD_COUNTER ? source->joules
								: watts;
	return deliver(readings, &reading);
}

static char *add_exported_row(struct readings *readings, const struct row *row, int64_t time_ns)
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
			     layout->split->label, key_of(layout, row));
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
		problem = add_reading(readings, row, &group->sources[i],
				      (struct log_reading){ .time_ns = time_ns,
							    .arrival_ns = row->arrival_ns,
							    .line = row->line },
				      !group->row_count, duration_ns);
	group->row_count++;
	group->last_ns = time_ns;
	group->last_line = row->line;
	readings->info->row_count++;
	return problem;
}

void readings_mark_gap(struct readings *readings)
{
	FOR_EACH(group, readings->groups, readings->group_count)
		FOR_EACH(source, group->sources, readings->layout->rail_count)
			source->pending_gap = LOG_GAP_BAD_VALUE;
}

/* An RMS value, or a voltage like that of the mains beside a phase, a frequency or the like. */
static bool may_alternate(const struct readings *readings, const struct layout_rail *rail)
{
	static const char *const signs[] = { "*phase*",	   "*freq*", "*apparent*",
					     "*reactive*", "* AC*",  "AC *" };
	const struct layout *layout = readings->layout;
	double volts = rail->voltage ? readings->values->peaks[rail->voltage->index]
				     : layout->options->volts;

	FOR_EACH(column, layout->columns, volts >= MIN_MAINS_VOLTS ? layout->column_count : 0)
		FOR_EACH(sign, signs, COUNT_OF(signs))
			if (cell_matches(column->heading.text, *sign))
				return true;
	return strcasestr(rail->reading->heading.title, "rms");
}

void readings_finish(struct readings *readings)
{
	struct layout *layout = readings->layout;
	const struct values *values = readings->values;

	FOR_EACH(rail, layout->rails, layout->rail_count) {
		if (rail->voltage && values->peaks[rail->voltage->index] <= MAX_SHUNT_VOLTS)
			warnings_add(&layout->warnings,
				     "%s is never above %g V; if it is the drop across a shunt, "
				     "give the supply's voltage with --voltage",
				     rail->voltage->label, values->peaks[rail->voltage->index]);
		if (rail->role == ROLE_CURRENT && !rail->factor && may_alternate(readings, rail))
			warnings_add(&layout->warnings,
				     "%s seems to be an alternating current, so this is apparent "
				     "power, which may be "
				     "above the real one; import a column of power if there is one",
				     rail->reading->label);
	}
	FOR_EACH(group, readings->groups, readings->group_count)
		FOR_EACH(source, group->sources, layout->rail_count)
			if (source->falls)
				warnings_add(
					&layout->warnings,
					"the counter of %s goes back at line %" PRIu64 " (%" PRIu64
					" such rows in all), and no energy is counted there; "
					"if each row has an energy of its own, use "
					"--energy-per-row",
					source->rail.name, source->first_fall_line, source->falls);
	if (values->error_codes)
		warnings_add(&layout->warnings,
			     "line %" PRIu64 " has an error code in place of a reading (%" PRIu64
			     " such readings in all)",
			     values->first_error_line, values->error_codes);
}
