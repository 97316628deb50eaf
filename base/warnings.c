// SPDX-License-Identifier: Apache-2.0
#include "base/warnings.h"

#include <stdint.h>

#include "base/text.h"

const char *warnings_add_and_free(struct warnings *warnings, char *message)
{
	AUTO_FREE char *original = message;

	if (!original || warnings_are_full(warnings))
		return NULL;

	AUTO_FREE char *clean = text_to_valid_utf8(original, SIZE_MAX);

	FOR_EACH(known, warnings->all, warnings->count)
		if (text_equal(*known, clean))
			return NULL;
	return APPEND(warnings->all, warnings->count) = xstrdup(clean);
}

const char *warnings_add(struct warnings *warnings, const char *format, ...)
{
	return warnings_add_and_free(warnings, FORMAT_ARGS(format));
}

void warnings_done(struct warnings *warnings)
{
	FOR_EACH(message, warnings->all, warnings->count)
		free(*message);
	free(warnings->all);
	*warnings = (struct warnings){ .limit = warnings->limit };
}
