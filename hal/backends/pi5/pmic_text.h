// SPDX-License-Identifier: Apache-2.0
/* Parses the reply of a Raspberry Pi's firmware to pmic_read_adc. */
#pragma once

#include <stddef.h>

#define PMIC_MAX_RAILS 32
#define PMIC_NAME_MAX 32

struct pmic_rail {
	char name[PMIC_NAME_MAX];
	/* Each is NAN if its line is missing, malformed or repeated. */
	double volts, amps;
	unsigned volts_lines, amps_lines;
};

struct pmic_text {
	struct pmic_rail rails[PMIC_MAX_RAILS];
	size_t count;
};

/* Pairs the lines by name, since their numbers differ. Changes the text, and allocates nothing. */
void pmic_parse(char *text, struct pmic_text *parsed);
/* Returns NULL if no line had that name. */
const struct pmic_rail *pmic_find(const struct pmic_text *parsed, const char *name);
