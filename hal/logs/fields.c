// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/fields.h"

#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "hal/logs/heading.h"

/* A search can take time in proportion to the square of a line's length. */
#define MAX_LINE_BYTES 4096
#define MAX_GROUPS 8
#define MAX_NAMES 2048

struct fields {
	const struct log_format *format;
	struct warnings *warnings;
	/* These map names to numbers of rows, and to the values of the unfinished row. */
	json_t *columns, *values;
	struct row row;
	size_t row_count;
	bool is_fixed;
	/* The unfinished row has more than a time. */
	bool has_named;
};

/* The fields of one line. Those whose name is in the format, such as the time, are `fixed`. */
struct found {
	json_t *named, *fixed;
};

struct fields *fields_new(const struct log_format *format, struct warnings *warnings)
{
	struct fields *fields = xcalloc(1, sizeof(*fields));

	*fields = (struct fields){ format, warnings, json_object(), json_object() };
	return fields;
}

void fields_free(struct fields *fields)
{
	if (!fields)
		return;
	json_decref(fields->columns);
	json_decref(fields->values);
	free(fields->row.cells);
	free(fields);
}

/* A name that a line repeats gets a number, as in "NC 2". */
static void add_field(json_t *object, const char *name, const char *value)
{
	AUTO_FREE char *unique = xstrdup(name);

	for (size_t i = 2; json_object_get(object, unique);
	     i += i < 8 ? 1 : json_object_size(object)) {
		free(unique);
		unique = xasprintf("%s %zu", name, i);
	}
	json_object_set_new_nocheck(object, unique, json_string_nocheck(value));
}

/* NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth. */
static void flatten_json(json_t *object, const char *name, json_t *value)
{
	const char *key;
	size_t index;
	json_t *member;

	json_object_foreach(value, key, member) {
		AUTO_FREE char *path = xasprintf("%.200s%s%s", name, *name ? " " : "", key);

		flatten_json(object, path, member);
	}
	json_array_foreach(value, index, member) {
		AUTO_FREE char *path = xasprintf("%zu %.200s", index, name);

		flatten_json(object, path, member);
	}
	if (json_is_object(value) || json_is_array(value))
		return;

	AUTO_FREE char *text =
		json_is_string(value)
			? xstrdup(json_string_value(value))
			: json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(16));

	json_object_set_new_nocheck(object, name, json_string_nocheck(text));
}

static char *group_text(const char *text, regmatch_t group)
{
	return text_trim(xasprintf("%.*s", (int)(group.rm_eo - group.rm_so), text + group.rm_so));
}

/* Takes the earliest match of any pattern. Returns the text after its value, or NULL. */
static const char *find_field(const struct log_format *format, const char *text, bool at_start,
			      const struct found *found)
{
	const struct field_pattern *best = NULL;
	regmatch_t groups[MAX_GROUPS], name = {}, value = {};
	regoff_t start = 0;

	FOR_EACH(field, format->fields, format->field_count) {
		size_t i = field->name ? 1 : 2;

		if ((best && !start) || !format_search(&field->regex, text, MAX_GROUPS, groups,
						       at_start ? 0 : REG_NOTBOL))
			continue;
		/* Skip the groups inside the name. */
		while (!field->name && i < MAX_GROUPS - 1 && groups[i].rm_so < groups[1].rm_eo)
			i++;
		if (groups[1].rm_so < 0 || groups[i].rm_eo <= 0 ||
		    (best && groups[0].rm_so >= start))
			continue;
		best = field;
		start = groups[0].rm_so;
		name = groups[1];
		value = groups[i];
	}
	if (!best)
		return NULL;

	AUTO_FREE char *name_text = group_text(text, name);
	AUTO_FREE char *value_text = group_text(text, value);

	add_field(best->name ? found->fixed : found->named, best->name ?: name_text, value_text);
	return text + value.rm_eo;
}

static void find_fields(const struct fields *fields, const struct line *line,
			const struct found *found)
{
	AUTO_FREE char *text = text_trim(line_copy_text(line));

	if (fields->format->reads_json && *text == '{') {
		json_t *json = json_loads(text, 0, NULL);

		if (json)
			flatten_json(found->named, "", json);
		json_decref(json);
	} else if (strlen(text) > MAX_LINE_BYTES) {
		warnings_add(fields->warnings, "lines of over %d bytes are left out",
			     MAX_LINE_BYTES);
	} else {
		for (char *tab = text; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		for (const char *rest = text; rest && *rest;)
			rest = find_field(fields->format, rest, rest == text, found);
	}
}

/* The lines "t=1 cpu=5W" and "t=1 gpu=3W" are one row, since they agree on what they share. */
static bool starts_row(const struct fields *fields, const struct found *found)
{
	json_t *object = json_object_size(found->named) ? found->named : found->fixed, *value;
	const char *name = fields->format->record_start;
	bool has_new = false;

	if (name)
		return json_object_get(found->named, name) || json_object_get(found->fixed, name);
	json_object_foreach(object, name, value) {
		json_t *old = json_object_get(fields->values, name);

		if (old && !json_equal(old, value))
			return true;
		has_new |= !old;
	}
	return !has_new;
}

static void finish_row(struct fields *fields, row_consumer *take, void *context)
{
	const char *name;
	json_t *value;
	size_t i = 0;

	if (!json_object_size(fields->values))
		return;
	if (take) {
		json_object_foreach(fields->columns, name, value)
			fields->row.cells[i++] =
				(char *)json_string_value(json_object_get(fields->values, name))
					?: "";
		take(context, &fields->row);
	} else {
		fields->row_count++;
		json_object_foreach(fields->values, name, value) {
			json_int_t count =
				json_integer_value(json_object_get(fields->columns, name));

			if (count || json_object_size(fields->columns) < MAX_NAMES)
				json_object_set_new_nocheck(fields->columns, name,
							    json_integer(count + 1));
		}
	}
	json_object_clear(fields->values);
	fields->has_named = false;
}

static void drop_unknown(struct fields *fields, json_t *object)
{
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe(object, next, name, value) {
		if (json_object_get(fields->columns, name))
			continue;

		struct heading heading = heading_parse(name, "");
		struct number number;

		if (!heading.is_auxiliary && cell_is_number(json_string_value(value), &number) &&
		    (number.unit.quantity ?: heading.quantity) >= QUANTITY_POWER)
			warnings_add(fields->warnings,
				     "left out '%.60s', since the first lines do not repeat it",
				     name);
		heading_done(&heading);
		json_object_del(object, name);
	}
}

static bool line_is_blank(const struct line *line)
{
	FOR_EACH(c, line->text, line->size)
		if (*c != ' ' && *c != '\t')
			return false;
	return true;
}

__attribute__((noinline)) bool fields_add_line(struct fields *fields, const struct line *line,
					       row_consumer *take, void *context)
{
	if (!line) {
		finish_row(fields, take, context);
		return true;
	}

	struct found found = { json_object(), json_object() };

	find_fields(fields, line, &found);
	if (fields->is_fixed) {
		drop_unknown(fields, found.named);
		drop_unknown(fields, found.fixed);
	}

	bool has_field = json_object_size(found.named) || json_object_size(found.fixed);
	bool is_start = has_field && starts_row(fields, &found);

	if (is_start)
		finish_row(fields, take, context);
	if (!json_object_size(fields->values)) {
		has_field &= is_start || !fields->format->record_start;
		fields->row.line = line->number;
		fields->row.arrival_ns = line->arrival_ns;
	}
	if (has_field) {
		/* A row takes its time from its first line that has more than a time. */
		if (!fields->has_named)
			json_object_update(fields->values, found.fixed);
		fields->has_named |= json_object_size(found.named) != 0;
		json_object_update_missing(fields->values, found.fixed);
		json_object_update_missing(fields->values, found.named);
	}
	if (has_field && line->is_unterminated)
		warnings_add(fields->warnings,
			     "the last line has no line break, so it may be cut off");
	if (fields->is_fixed && json_object_size(fields->values) == fields->row.count)
		finish_row(fields, take, context);
	json_decref(found.named);
	json_decref(found.fixed);
	return has_field || line_is_blank(line);
}

void fields_freeze_columns(struct fields *fields, row_consumer *take, void *context)
{
	const char *name;
	json_t *count;
	void *next;

	finish_row(fields, NULL, NULL);
	fields->row = (struct row){ 1, .cells = xcalloc(json_object_size(fields->columns) + 1,
							sizeof(char *)) };
	json_object_foreach_safe(fields->columns, next, name, count) {
		if (json_integer_value(count) < 2 && fields->row_count > 2)
			json_object_del(fields->columns, name);
		else
			fields->row.cells[fields->row.count++] = (char *)name;
	}
	fields->is_fixed = true;
	if (fields->row.count)
		take(context, &fields->row);
}
