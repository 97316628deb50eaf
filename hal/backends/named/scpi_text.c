// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/named/scpi_text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define DIGITS "0123456789"
/* SCPI writes infinity as 9.9E37, and "not a number" as 9.91E37. */
#define OVERLOAD 9e37

/* The first keyword of a query, without its digits. Others, such as *TST?, can switch outputs. */
#define TRIGGERING_KEYWORDS "MEAS MEASURE READ"
#define PASSIVE_KEYWORDS \
	"FETC FETCH SENS SENSE DATA SOUR SOURCE VOLT VOLTAGE CURR CURRENT VOUT IOUT VO IO MV MC"
#define SELECT_HEADERS                                                                \
	"INST INST:SEL INST:SELECT INST:NSEL INST:NSELECT INSTRUMENT INSTRUMENT:SEL " \
	"INSTRUMENT:SELECT INSTRUMENT:NSEL INSTRUMENT:NSELECT"

static const struct scpi_model models[] = {
	{ "keithley*,*model [26]4[0-9][0-9]*", SCPI_SMU },
	{ "keithley*,*model 26[0-9][0-9]*", SCPI_SMU },
	{ "*,*B29[0-9][0-9][A-C]*,*", SCPI_SMU },
	{ "*,*GSM-20H10,*", SCPI_SMU },
	{ "*,34[0-9][0-9][0-9][AB],*", SCPI_MULTIMETER },
	{ "*,EDU34450A,*", SCPI_MULTIMETER },
	{ "*,*DMM[0-9]*", SCPI_MULTIMETER },
	{ "*,DM[38][0-9]*", SCPI_MULTIMETER },
	{ "*,[SGX]DM[-0-9]*", SCPI_MULTIMETER },
	{ "*,HMC8012,*", SCPI_MULTIMETER },
	{ "fluke*,*88[0-9][0-9]A,*", SCPI_MULTIMETER },
	{ "keithley*,*model 2[017][0-9][0-9],*", SCPI_MULTIMETER },
	{ "rigol*,DP[89][23][0-9]*", SCPI_SUPPLY_WITH_CHANNELS, " CH" SCPI_CHANNEL },
	{ "siglent*,SPD3*", SCPI_SUPPLY_WITH_CHANNELS, " CH" SCPI_CHANNEL },
	{ "*,E*3631[0-9]A,*", SCPI_SUPPLY_WITH_CHANNELS, " (@" SCPI_CHANNEL ")" },
	{ "*,N67[0-9][0-9][A-C],*", SCPI_SUPPLY_WITH_CHANNELS, " (@" SCPI_CHANNEL ")" },
	{ "*,HMP[24]0[0-9]0,*", SCPI_SUPPLY_WITH_CHANNELS },
	{ "*", SCPI_SUPPLY },
};

const struct scpi_model *scpi_find_model(const char *identity)
{
	const struct scpi_model *model = models;

	while (model < &models[COUNT_OF(models) - 1] &&
	       fnmatch(model->identity, identity, FNM_CASEFOLD) != 0)
		model++;
	return model;
}

bool scpi_is_identity(const char *line)
{
	return isalpha((unsigned char)*line) && strpbrk(line, ", ") &&
	       !text_after_prefix(line, "HTTP/") && !text_after_prefix(line, "SSH-") &&
	       text_is_utf8(line);
}

/* Copies a command's header, without the colon in front. */
static char *header_of(const char *command)
{
	command += strspn(command, " ");
	command += *command == ':';
	return xasprintf("%.*s", (int)strcspn(command, " ;"), command);
}

static bool keyword_is_one_of(const char *header, const char *words)
{
	AUTO_FREE char *keyword = xcalloc(strlen(header) + 1, 1);
	char *end = keyword;

	for (const char *c = header; *c && *c != ':' && *c != '?'; c++)
		if (!strchr(DIGITS SCPI_CHANNEL, *c))
			*end++ = *c;
	return *keyword && text_is_one_of(keyword, words);
}

static const char *last_command(const char *text)
{
	const char *semicolon = strrchr(text, ';');

	return semicolon ? semicolon + 1 : text;
}

const char *scpi_check_query(const char *text)
{
	const char *query = last_command(text), *mark = strchr(text, '?');
	AUTO_FREE char *header = header_of(query);

	if (strlen(text) > SCPI_MAX_QUERY_BYTES)
		return "a query has at most 200 bytes";
	if (text[strspn(text, SCPI_NAME_CHARACTERS SCPI_CHANNEL " :;?*,.+-_()@\"")])
		return "it has a character that no query needs; write one such as :MEAS:CURR?";
	for (const char *command = text; command < query; command = strchr(command, ';') + 1) {
		AUTO_FREE char *select = header_of(command);

		if (!*select || !text_is_one_of(select, SELECT_HEADERS))
			return "it could change an output. Only INST:NSEL or INST:SEL may come "
			       "before "
			       "the query";
	}
	/* A lax instrument may take a `*` anywhere as the start of a common command. */
	if (!mark || mark < query || mark != strrchr(text, '?') || !strchr(header, '?') ||
	    strchr(header, '?')[1] || strchr(text, '*') ||
	    !keyword_is_one_of(header, TRIGGERING_KEYWORDS " " PASSIVE_KEYWORDS))
		return "it could change an output. Write one query that only reads, such as "
		       ":MEAS:CURR?, :FETC:CURR? or READ?";
	return NULL;
}

bool scpi_query_triggers(const char *text)
{
	AUTO_FREE char *header = header_of(last_command(text));

	return keyword_is_one_of(header, TRIGGERING_KEYWORDS);
}

char *scpi_query_for_channel(const char *text, const char *channel)
{
	char *query = xstrdup("");

	for (const char *at; (at = strstr(text, SCPI_CHANNEL)); text = at + strlen(SCPI_CHANNEL))
		text_append(&query, "", "%.*s%s", (int)(at - text), text, channel);
	text_append(&query, "", "%s", text);
	return query;
}

bool scpi_parse_number(const char *reply, enum quantity quantity, double *value)
{
	char *end;
	double number = strtod(reply, &end);
	const char *suffix = end + strspn(end, " ");
	struct unit unit = *suffix ? unit_parse(suffix) : (struct unit){ quantity };

	*value = NAN;
	if (*reply && text_is_one_of(reply, "NAN INF +INF -INF NINF OL OVLD OVERLOAD"))
		return true;
	if (end == reply || end > reply + strspn(reply, DIGITS "+-.eE") ||
	    unit.quantity != quantity)
		return false;
	if (fabs(number) < OVERLOAD)
		*value = number * pow(10, unit.exponent);
	return true;
}

bool scpi_is_function(const char *reply, const char *function)
{
	reply += *reply == '"';
	/* Some write "CURR:AC", and some "CURR AC". */
	return strncasecmp(reply, function, strlen(function)) == 0 && !strcasestr(reply, "AC");
}
