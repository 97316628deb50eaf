// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/odpm_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/meter.h"

/* Consumes `prefix` and a number that fits 63 bits. Returns the number, or -1. */
static int64_t parse_prefixed_number(char **text, const char *prefix)
{
	const char *digits = text_after_prefix(*text, prefix);

	if (!digits || !isdigit(*digits))
		return -1;

	unsigned long long number = strtoull(digits, text, 10);

	return number > INT64_MAX ? -1 : (int64_t)number;
}

/* Parses a line such as "CH3(T=349894)[S2M_VDD_CPUCL2], 30203502", or just "rail, 30203502". */
static bool parse_line(char *text, int64_t time_ms, struct odpm_line *line)
{
	char *comma = strrchr(text, ',');

	if (!comma || comma == text)
		return false;

	char *number = text_trim(comma + 1);
	int64_t energy_uj = parse_prefixed_number(&number, "");

	*comma = '\0';
	*line = (struct odpm_line){ .rail = text,
				    .channel = -1,
				    .energy_uj = *number ? -1 : energy_uj };
	if (!strstr(text, "(T="))
		return true;

	int64_t channel = parse_prefixed_number(&text, "CH");
	int64_t duration_ms = parse_prefixed_number(&text, "(T=");

	if (channel < 0 || channel >= ODPM_MAX_LINES || duration_ms < 0 ||
	    !text_after_prefix(text, ")[") || comma[-1] != ']')
		return false;
	comma[-1] = '\0';
	line->rail = text + strlen(")[");
	line->channel = (int)channel;
	line->start_ms = time_ms - duration_ms;
	return true;
}

int odpm_parse(char *text, struct odpm_text *parsed)
{
	char *rest = text;
	char *first = text_trim(strsep(&rest, "\n"));

	parsed->line_count = 0;
	parsed->time_ms = parse_prefixed_number(&first, *first == 't' ? "t=" : "");
	if (*first || parsed->time_ms <= 0 || parsed->time_ms > NEVER / NS_PER_MS / 2)
		return -METER_GARBAGE;

	/* Ignores a last line with no newline, since its number may be truncated. */
	while (rest && strchr(rest, '\n') && parsed->line_count < ODPM_MAX_LINES) {
		char *line = strsep(&rest, "\n");

		parsed->line_count +=
			parse_line(line, parsed->time_ms, &parsed->lines[parsed->line_count]);
	}
	return 0;
}
