// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/pi5/pmic_text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "hal/attribute.h"

const struct pmic_rail *pmic_find(const struct pmic_text *parsed, const char *name)
{
	FOR_EACH(rail, parsed->rails, parsed->count)
		if (text_equal(rail->name, name))
			return rail;
	return NULL;
}

static struct pmic_rail *find_or_add_rail(struct pmic_text *parsed, const char *name)
{
	struct pmic_rail *rail = (struct pmic_rail *)pmic_find(parsed, name);

	if (rail || parsed->count == PMIC_MAX_RAILS)
		return rail;
	rail = &parsed->rails[parsed->count++];
	*rail = (struct pmic_rail){ .volts = NAN, .amps = NAN };
	memcpy(rail->name, name, strlen(name) + 1);
	return rail;
}

/* "current(7)=0.75000000A". The unit at the end shows that the number was not cut short. */
static double parse_value(char *text, char unit)
{
	char *equals = strchr(text, '=');
	size_t length = strlen(text);
	double value;

	if (!equals || text[length - 1] != unit ||
	    !text_after_prefix(text, unit == 'A' ? "current(" : "volt("))
		return NAN;
	text[length - 1] = '\0';
	return attribute_parse_number(equals + 1, &value) ? NAN : value;
}

/* "  VDD_CORE_A current(7)=0.75000000A" or "  VDD_CORE_V volt(15)=0.85000000V". */
static void parse_line(char *line, struct pmic_text *parsed)
{
	size_t length = 0;

	while (isspace((unsigned char)*line))
		line++;
	while (isalnum((unsigned char)line[length]) || line[length] == '_')
		length++;
	if (length < 3 || length >= PMIC_NAME_MAX || line[length] != ' ' ||
	    line[length - 2] != '_' || !strchr("AV", line[length - 1]))
		return;
	line[length - 2] = '\0';

	struct pmic_rail *rail = find_or_add_rail(parsed, line);
	char unit = line[length - 1];
	double value = parse_value(text_trim(line + length), unit);

	if (rail && unit == 'A')
		rail->amps = rail->amps_lines++ ? NAN : value;
	else if (rail)
		rail->volts = rail->volts_lines++ ? NAN : value;
}

void pmic_parse(char *text, struct pmic_text *parsed)
{
	parsed->count = 0;
	while (text)
		parse_line(strsep(&text, "\n"), parsed);
}
