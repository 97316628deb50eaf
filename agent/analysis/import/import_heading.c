// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import_heading.h"

#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define SEPARATORS " \t\r\n_-/:,()[]{}"

static enum quantity quantity_of_word(const char *word)
{
	static const char *const words[] = {
		[QUANTITY_TIME] = "t time timestamp ts elapsed date datetime epoch unix unixtime",
		[QUANTITY_POWER] = "p power pwr",
		[QUANTITY_CURRENT] = "i current curr cur",
		[QUANTITY_VOLTAGE] = "u v voltage volt vbus",
	};

	for (enum quantity quantity = QUANTITY_TIME; quantity < COUNT_OF(words); quantity++)
		if (cell_is_one_of(word, words[quantity]))
			return quantity;
	return QUANTITY_NONE;
}

struct unit heading_unit(const char *cell)
{
	AUTO_FREE char *text = xstrdup(cell + strspn(cell, "([{ "));

	text[strcspn(text, ")]}")] = '\0';
	return unit_parse(text_trim(text));
}

static void take_word(struct heading *heading, const char *word)
{
	/* As in V1 and Current2. */
	size_t letters = strcspn(word, "0123456789");
	AUTO_FREE char *stem = xasprintf("%.*s", (int)letters, word);
	enum quantity quantity = quantity_of_word(stem);

	heading->says_date |= cell_is_one_of(word, "date");
	heading->says_unix |= cell_is_one_of(word, "unix epoch unixtime");
	heading->is_aside |= cell_is_one_of(
		word, "min max minimum maximum peak pk limit range set setpoint std stddev shunt "
		      "factor apparent reactive interval delta dt period duration step");
	if (quantity) {
		/* The I in "Phase I voltage" is not what it measures. */
		if (!heading->quantity || letters > 1)
			heading->quantity = quantity;
		word += letters;
	} else if (heading->unit.quantity && cell_is_one_of(word + 1, "in out bat batt load sys") &&
		   quantity_of_word((char[]){ *word, '\0' }) == heading->unit.quantity) {
		/* As in Vin and Iout. */
		word++;
	}
	if (!*word || cell_is_one_of(word, "avg average mean dc"))
		return;

	AUTO_FREE char *earlier = heading->channel;

	heading->channel = xasprintf("%s%s%s", earlier, *earlier ? "_" : "", word);
}

static void take_words(struct heading *heading)
{
	AUTO_FREE char *copy = xstrdup(heading->title);
	char *rest;

	free(heading->channel);
	heading->channel = xstrdup("");
	heading->quantity = QUANTITY_NONE;
	for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		take_word(heading, word);
}

/* Gives false if there are no brackets at all. */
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
	    cell_is_one_of(heading->title, "n/a"))
		return;
	*word = '\0';
	take_words(heading);

	/* The A of "Channel A" and the min of "Power min" are no units. */
	bool may_be_a_word = (!word[1] && !is_alone && word[-1] == ' ') || unit.multiple != 1;

	if (heading->quantity ? heading->quantity == unit.quantity || !(may_be_a_word || !word[1])
			      : !may_be_a_word || is_alone)
		heading->unit = unit;
	else
		*word = first;
}

struct heading heading_parse(const char *text, const char *unit_cell)
{
	text += strspn(text, "# ");

	struct heading heading = { xstrdup(text), xstrdup(text) };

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
	take_words(&heading);
	heading.quantity = heading.unit.quantity ?: heading.quantity;
	return heading;
}

void heading_done(struct heading *heading)
{
	free(heading->text);
	free(heading->title);
	free(heading->channel);
}
