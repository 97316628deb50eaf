// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/heading.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define SEPARATORS " \t\r\n_-/:,()[]{}"

#define STEP_WORDS "interval delta dt period duration step"

static enum quantity quantity_of_word(const char *word)
{
	static const char *const words[] = {
		[QUANTITY_TIME] = "t time timestamp ts elapsed date datetime epoch unix unixtime",
		[QUANTITY_POWER] = "p power pwr",
		[QUANTITY_CURRENT] = "i current curr cur",
		[QUANTITY_VOLTAGE] = "u v voltage volt vbus",
	};

	for (enum quantity quantity = QUANTITY_TIME; quantity < COUNT_OF(words); quantity++)
		if (text_is_one_of(word, words[quantity]))
			return quantity;
	return QUANTITY_NONE;
}

/* These words name a quantity only beside its unit: "Charge current (A)" is no charge. */
static bool repeats_unit(const struct heading *heading, const char *word)
{
	static const char *const words[] = {
		[QUANTITY_POWER] = "watt watts",
		[QUANTITY_CURRENT] = "ampere amperes amps",
		[QUANTITY_VOLTAGE] = "volts potential",
		[QUANTITY_ENERGY] = "e energy power cumulative accumulated",
		[QUANTITY_CHARGE] = "q charge capacity cumulative accumulated",
	};
	enum quantity quantity = heading->unit.quantity;

	return quantity >= QUANTITY_POWER && text_is_one_of(word, words[quantity]) &&
	       (quantity >= QUANTITY_VOLTAGE || strcmp(word, heading->title) != 0);
}

struct unit heading_unit(const char *cell)
{
	AUTO_FREE char *text = xstrdup(cell + strspn(cell, "([{ "));

	text[strcspn(text, ")]}")] = '\0';
	return unit_parse(text_trim(text));
}

static bool is_auxiliary_word(const char *word)
{
	return text_is_one_of(
		word,
		"min max minimum maximum peak pk pp limit lim cap tdp rated threshold range set "
		"setpoint std stddev ripple noise shunt burden factor apparent reactive");
}

/*
 * Matches words such as Pmax, VSHUNT and maxpower. A one-letter quantity counts only at the start,
 * or "mini" would match as "min" + "i".
 */
static bool has_auxiliary_affix(const char *word)
{
	for (size_t cut = 1; cut < strlen(word) && cut <= strlen("threshold"); cut++) {
		AUTO_FREE char *start = xasprintf("%.*s", (int)cut, word);
		const char *end = word + cut;

		if ((quantity_of_word(start) &&
		     (is_auxiliary_word(end) || text_is_one_of(end, STEP_WORDS))) ||
		    ((is_auxiliary_word(start) || text_is_one_of(start, STEP_WORDS)) && end[1] &&
		     quantity_of_word(end)))
			return true;
	}
	return false;
}

static bool starts_part(const unsigned char *at)
{
	return (islower(at[-1]) && isupper(*at)) || (*at == '.' && isalpha(at[1]));
}

/*
 * Splits a word such as "MaxPower" or "power.limit" into parts, and returns it without the parts
 * that name the quantity. The others stay joined, so "WiFi" is unchanged.
 */
static char *parse_parts(struct heading *heading, const char *word)
{
	char *rest = xcalloc(strlen(word) + 1, 1), *end = rest;

	for (size_t size; *word; word += size) {
		for (size = 1; word[size] && !starts_part((const unsigned char *)word + size);)
			size++;

		size_t dot = *word == '.';
		AUTO_FREE char *part = xasprintf("%.*s", (int)(size - dot), word + dot);
		enum quantity quantity = strlen(part) > 1 ? quantity_of_word(part) : QUANTITY_NONE;
		size_t skipped = end == rest ? dot : 0;

		part[strcspn(part, "0123456789")] = '\0';
		heading->is_auxiliary |= is_auxiliary_word(part) || has_auxiliary_affix(part);
		heading->mentions_step |= text_is_one_of(part, STEP_WORDS);
		heading->mentions_total |=
			text_is_one_of(part, "total cumulative cum accumulated counter");
		if (!quantity || quantity != heading->unit.quantity)
			end = mempcpy(end, word + skipped, size - skipped);
	}
	return rest;
}

static void parse_word(struct heading *heading, const char *word)
{
	/* As in V1 and Current2. */
	size_t letters = strcspn(word, "0123456789");
	AUTO_FREE char *stem = xasprintf("%.*s", (int)letters, word);
	enum quantity quantity = quantity_of_word(stem);

	if (!heading->unit.quantity &&
	    (text_is_one_of(stem, "pf powerfactor cos cosphi cosφ λ") ||
	     (text_is_one_of(stem, "factor") && heading->quantity == QUANTITY_POWER))) {
		heading->is_power_factor = true;
		if (word[letters])
			text_append(&heading->channel, "_", "%s", word + letters);
		return;
	}
	heading->mentions_time |= quantity == QUANTITY_TIME;
	heading->mentions_date |= text_is_one_of(word, "date");
	heading->mentions_unit |= text_is_one_of(stem, "unit units uom");
	heading->ends_in_key = text_is_one_of(stem, "channel chan ch rail sensor index id uuid gpu "
						    "device name serial socket package domain");
	heading->mentions_unix |= text_is_one_of(word, "unix epoch unixtime");
	heading->mentions_count |=
		text_is_one_of(stem, "sample seq sequence packet frame count counter tick");
	if (quantity) {
		/* A full word overrides a single letter: "Phase I voltage" is not a current. */
		if (!heading->quantity || letters > 1)
			heading->quantity = quantity;
		word += letters;
	} else if (heading->unit.quantity &&
		   text_is_one_of(word + 1, "in out bat batt load sys avg dc rms") &&
		   quantity_of_word((char[]){ *word, '\0' }) == heading->unit.quantity) {
		/* As in Vin and Iout. */
		word++;
	}

	AUTO_FREE char *rest = parse_parts(heading, word);

	if (*rest && !text_is_one_of(rest, "avg average mean dc rms") &&
	    !repeats_unit(heading, rest))
		text_append(&heading->channel, "_", "%s", rest);
}

static void parse_words(struct heading *heading)
{
	AUTO_FREE char *copy = xstrdup(heading->title);
	char *rest;

	free(heading->channel);
	heading->channel = xstrdup("");
	heading->quantity = QUANTITY_NONE;
	for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		parse_word(heading, word);
}

/* Moves a unit in brackets from the title to `unit`. Returns false if there are no brackets. */
static bool cut_bracketed_unit(struct heading *heading)
{
	char *open = strpbrk(heading->title, "([{");
	bool has_brackets = open;

	for (; open; open = strpbrk(open + 1, "([{")) {
		const char *close = open + strcspn(open, ")]}");

		heading->unit = heading_unit(open);
		if (heading->unit.quantity) {
			close += *close != '\0';
			*open = ' ';
			memmove(open + 1, close, strlen(close) + 1);
			break;
		}
	}
	return has_brackets;
}

static void cut_last_word_unit(struct heading *heading)
{
	char *word = heading->title + strlen(heading->title);

	while (word > heading->title && !strchr(SEPARATORS, word[-1]))
		word--;

	struct unit unit = unit_parse(word);
	char first = *word;
	bool is_alone = word == heading->title;

	if (!unit.quantity || text_equal(heading->title, "a") ||
	    text_is_one_of(heading->title, "n/a"))
		return;
	*word = '\0';
	parse_words(heading);

	/* The A in "Channel A" and the min in "Power min" are not units. */
	bool may_be_a_word = (!word[1] && !is_alone && word[-1] == ' ') ||
			     (unit.quantity == QUANTITY_TIME && unit.multiple != 1);

	if (heading->quantity ? heading->quantity == unit.quantity || !(may_be_a_word || !word[1])
			      : !may_be_a_word || is_alone)
		heading->unit = unit;
	else
		*word = first;
}

/* Chinese and Japanese keyboards type brackets and letters in full width, at U+FF01 to U+FF5E. */
static char *from_full_width(const char *text)
{
	char *copy = xstrdup(text), *out = copy;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		bool is_wide = at[0] == 0xef && ((at[1] == 0xbc && at[2] > 0x80) ||
						 (at[1] == 0xbd && at[2] >= 0x80 && at[2] < 0x9f));

		*out++ = (char)(is_wide ? ' ' + (at[1] & 1) * 64 + (at[2] & 63) : *at);
		at += is_wide ? 2 : 0;
	}
	*out = '\0';
	return copy;
}

struct heading heading_parse(const char *text, const char *unit_cell)
{
	text += strspn(text, "# ");

	struct heading heading = { xstrdup(text), from_full_width(text) };

	if (!cut_bracketed_unit(&heading) && !*unit_cell)
		cut_last_word_unit(&heading);
	if (!heading.unit.quantity)
		heading.unit = heading_unit(unit_cell);
	for (char *end = heading.title + strlen(heading.title);
	     end > heading.title && strchr(" _/,-", end[-1]);)
		*--end = '\0';

	/* As in "Power in mW". */
	char *last_word = strrchr(heading.title, ' ');

	if (text_equal(last_word, " in") && !strpbrk(text, "([{") && !*unit_cell)
		*last_word = '\0';
	parse_words(&heading);
	heading.quantity = heading.unit.quantity ?: heading.quantity;
	heading.is_power_factor &= !heading.unit.quantity;
	if (heading.is_power_factor)
		heading.quantity = QUANTITY_NONE;
	if (!heading.quantity && strcasestr(text, "energy"))
		heading.quantity = QUANTITY_ENERGY;
	/* "IRQ/s" is a rate, unlike "t/s". */
	heading.is_auxiliary |= heading.quantity == QUANTITY_TIME && !heading.mentions_time &&
				cell_matches(text, "*/s*");
	/* For an energy or a charge, such a word says that each row has an amount of its own. */
	heading.is_auxiliary |= heading.mentions_step && heading.quantity < QUANTITY_ENERGY;
	return heading;
}

void heading_done(struct heading *heading)
{
	free(heading->text);
	free(heading->title);
	free(heading->channel);
}
