// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/rail_names.h"

#include <string.h>

#include "hal/limits.h"

#define DEFAULT_NAME "bench"

bool rail_names_assign(struct layout *layout)
{
	const struct log_options *options = layout->options;

	if (options->name_count && options->name_count != layout->rail_count)
		return layout_fail(layout, NULL, "there are %zu rails; give one --name for each",
				   layout->rail_count);
	for (size_t i = 0; i < layout->rail_count; i++) {
		struct layout_rail *rail = &layout->rails[i];
		const char *channel = rail->reading->heading.channel;

		rail->name = options->name_count       ? xstrdup(options->names[i])
			     : cell_is_digits(channel) ? xasprintf(DEFAULT_NAME "%s", channel)
						       : xstrdup(channel);
		/* Equal headings are two sensors. Different ones may be one sensor in two units. */
		FOR_EACH(other, layout->rails, i)
			if (text_equal(other->name, rail->name) && !layout->format->name &&
			    (options->name_count || !text_equal(other->reading->heading.text,
								rail->reading->heading.text)))
				return layout_fail(layout, NULL,
						   "%s and %s would both be the rail '%s'; choose "
						   "one with --%s %zu, or give each a --name",
						   other->reading->label, rail->reading->label,
						   rail->name, role_key(other->role),
						   other->reading->index + 1);
	}
	return true;
}

/* A key such as "0" follows its heading, and one such as "power/energy-pkg/" loses its quantity. */
char *rail_name_with_key(const struct layout *layout, const struct layout_rail *rail,
			 const char *key)
{
	struct heading heading = heading_parse(key, rail->role >= ROLE_ENERGY ? "J" : "W");
	const char *title = layout->split->heading.title;
	char *name = xasprintf("%s%s",
			       !cell_is_digits(key) ? ""
			       : *title		    ? title
						    : "rail",
			       *heading.channel ? heading.channel : key);

	if (layout->rail_count > 1 || layout->options->name_count)
		text_append(&name, "_", "%s", rail->name);
	heading_done(&heading);
	return name;
}

char *rail_name_make_unique(const struct log_description *description, const char *wanted)
{
	char *name = text_to_valid_utf8(wanted, MAX_NAME_BYTES);

	if (text_equal(strrchr(name, '.'), ".reverse"))
		*strrchr(name, '.') = '_';
	for (size_t i = 0; i < description->rail_count; i++) {
		if (text_equal(description->rails[i]->name, name)) {
			AUTO_FREE char *stem =
				text_to_valid_utf8(name, MAX_NAME_BYTES - strlen("_1024"));

			free(name);
			name = xasprintf("%s_%zu", stem, description->rail_count + 1);
		}
	}
	return name;
}

char *rail_describe_source(const struct layout *layout, const struct layout_rail *rail,
			   const char *key)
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
	else if (rail_needs_voltage(rail))
		text_append(&text, ", ", "times %g V", options->volts);
	if (rail->factor)
		text_append(&text, " and the power factor ", "%s", rail->factor->label);
	if (layout->split)
		text_append(&text, ", ", "where %s is '%.60s'", layout->split->label, key);
	return text;
}
