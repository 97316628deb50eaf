// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/capacity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "hal/units.h"

#define HOW_TO_WRITE "write a charge and a voltage, such as 220mAh@3V, or an energy, such as 0.66Wh"
#define MAX_JOULES 1e15
#define MAX_VOLTS 1e4

static const char *skip_any_of(const char *text, const char *const *words)
{
	for (const char *const *word = words; *word; word++)
		if (strncasecmp(text, *word, strlen(*word)) == 0)
			return text + strlen(*word);
	return text;
}

/* Rewrites "mA h" and "mA·h" as "mAh", and "3V3" as "3.3V". The caller frees the result. */
static char *normalize_units(const char *text)
{
	static const char *const products[] = { " ", "-", "*", ".", "\u00b7", "\u22c5", NULL };
	char *plain = xcalloc(2, strlen(text) + 1), *out = plain;

	for (const char *at = text; *at; at++) {
		const char *after = skip_any_of(at + 1, products);

		if (strchr("Vv", *at) && at > text && isdigit((unsigned char)at[-1]) &&
		    isdigit((unsigned char)at[1]) && strchr(" @/)", at[2])) {
			out += sprintf(out, ".%cV", *++at);
			continue;
		}
		*out++ = *at;
		if (strchr("AaWw", *at) && tolower((unsigned char)*after) == 'h')
			at = after - 1;
	}
	return plain;
}

/* Returns the length of the first number with its unit. */
static size_t amount_length(const char *text)
{
	const char *at = text;

	while (*at && *at != '@' &&
	       (!isalpha((unsigned char)*at) ||
		(strchr("eE", *at) && at[1] && strchr("+-0123456789", at[1]))))
		at++;
	while ((isalpha((unsigned char)*at) && *at != 'x') || text_after_prefix(at, "-h"))
		at++;
	return (size_t)(at - text);
}

static const char *skip_separators(const char *text)
{
	static const char *const separators[] = { " ", "\u00a0", "@", "at", ",", ";",	   ":",
						  "/", "(",	 ")", "*",  "x", "\u00d7", NULL };

	for (const char *next; (next = skip_any_of(text, separators)) != text;)
		text = next;
	return text;
}

/* The comma of "2,200" separates thousands in mAh and mWh. Before another unit it is ambiguous. */
static bool parse_amount(const char *text, struct number *number)
{
	enum number_status status = number_parse(text, &(struct notation){ '.' }, number);

	if (status == NUMBER_OTHER_MARK)
		status = number_parse(text, &(struct notation){ ',' }, number);
	if (status == NUMBER_AMBIGUOUS && number->unit.exponent < 0)
		status = number_parse(text, &(struct notation){ '.', .given = true }, number);
	return status == NUMBER_OK;
}

const char *value_capacity(const char *text, void *value)
{
	AUTO_FREE char *plain = normalize_units(text);
	double amounts[QUANTITY_CHARGE + 1] = {};

	for (const char *rest = skip_separators(plain); *rest;) {
		size_t length = amount_length(rest);
		AUTO_FREE char *amount = text_trim(xasprintf("%.*s", (int)length, rest));
		struct number number;

		if (!parse_amount(amount, &number))
			return HOW_TO_WRITE;
		if (!number.unit.quantity && amounts[QUANTITY_CHARGE])
			number.unit = (struct unit){ QUANTITY_VOLTAGE, 0, 1 };
		if (number.unit.quantity < QUANTITY_VOLTAGE || amounts[number.unit.quantity])
			return HOW_TO_WRITE;
		amounts[number.unit.quantity] = number_value(&number, number.unit);
		if (!(amounts[number.unit.quantity] > 0))
			return "a battery's capacity and voltage must be above 0";
		rest = skip_separators(rest + length);
	}

	double volts = amounts[QUANTITY_VOLTAGE], coulombs = amounts[QUANTITY_CHARGE];
	double joules = amounts[QUANTITY_ENERGY] ?: coulombs * volts;

	if (coulombs && amounts[QUANTITY_ENERGY])
		return "write either the charge or the energy, not both";
	if (coulombs && !volts)
		return "a charge needs the battery's nominal voltage too, as in 220mAh@3V";
	if (!joules || joules > MAX_JOULES || volts > MAX_VOLTS)
		return HOW_TO_WRITE;
	*(struct capacity *)value = (struct capacity){ joules, volts ?: NAN };
	return NULL;
}
