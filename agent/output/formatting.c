// SPDX-License-Identifier: Apache-2.0
#include "agent/output/formatting.h"

#include <math.h>

#include "base/text.h"

json_t *warnings_json(const struct warnings *warnings)
{
	json_t *array = json_array();

	FOR_EACH(warning, warnings->all, warnings->count)
		json_array_append_new(array, json_string(*warning));
	return array;
}

json_t *json_real_or_null(double amount)
{
	return isfinite(amount) ? json_real(amount) : json_null();
}

json_t *json_interval(double low, double high)
{
	return isfinite(low) && isfinite(high) ? json_pack("[ff]", low, high) : json_null();
}

void print_metadata(const struct metadata *metadata, FILE *out)
{
	FOR_EACH(entry, metadata->all, metadata->count) {
		AUTO_FREE char *value = metadata_value(metadata, entry);

		if (!metadata_is_first_of_key(metadata, entry))
			continue;
		if (entry->kind == METADATA_LABEL)
			print_escaped_line(out, "%-9s%s=%s", "label", entry->key, value);
		else
			print_escaped_line(out, "%-9s%s", entry->key, value);
	}
	if (metadata->count)
		fputc('\n', out);
}

void print_escaped_line(FILE *out, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);
	AUTO_FREE char *safe = text_for_terminal(text);

	fprintf(out, "%s\n", safe);
}
