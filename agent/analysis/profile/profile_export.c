// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/profile/profile_export.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "proto/wire.h"

/* Field numbers of pprof's messages. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION_NS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	/* Of a mapping, a location and a function. */
	ANY_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
	/* One mapping that has its names keeps pprof from looking for the programs. */
	ONLY_MAPPING_ID = 1,
};

/* A name's id is also its index among the strings, and the id of its function and its location. */
struct pprof {
	FILE *out;
	uint64_t string_count;
	/*
	 * The top-level fields that are not yet written, a message in one, and a message in that.
	 */
	struct bytes fields, message, inner;
};

static void move_into_field(struct bytes *out, uint32_t number, struct bytes *content)
{
	wire_put_bytes(out, number, content->data, content->size);
	content->size = 0;
}

static void write_fields(struct pprof *pprof)
{
	(void)fwrite(pprof->fields.data, 1, pprof->fields.size, pprof->out);
	pprof->fields.size = 0;
}

static void write_message(struct pprof *pprof, uint32_t number)
{
	move_into_field(&pprof->fields, number, &pprof->message);
	write_fields(pprof);
}

/* Returns its index. pprof prints names as they are, so control characters are escaped here. */
static uint64_t write_string(struct pprof *pprof, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);

	wire_put_bytes(&pprof->fields, PROFILE_STRING, safe, strlen(safe));
	write_fields(pprof);
	return pprof->string_count++;
}

static void write_function(struct pprof *pprof, const char *name)
{
	uint64_t id = write_string(pprof, name);

	wire_put_number(&pprof->message, ANY_ID, id);
	wire_put_number(&pprof->message, FUNCTION_NAME, id);
	write_message(pprof, PROFILE_FUNCTION);
	wire_put_number(&pprof->message, ANY_ID, id);
	wire_put_number(&pprof->message, LOCATION_MAPPING, ONLY_MAPPING_ID);
	wire_put_number(&pprof->inner, LINE_FUNCTION, id);
	move_into_field(&pprof->message, LOCATION_LINE, &pprof->inner);
	write_message(pprof, PROFILE_LOCATION);
}

/* Returns the index of its name. */
static uint64_t write_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	uint64_t index = write_string(pprof, name);

	wire_put_number(&pprof->message, TYPE_NAME, index);
	wire_put_number(&pprof->message, TYPE_UNIT, write_string(pprof, unit));
	write_message(pprof, PROFILE_SAMPLE_TYPE);
	return index;
}

static void write_samples(struct pprof *pprof, const struct profile *profile)
{
	size_t rail_count = profile->attribution->rail_count;
	AUTO_FREE int64_t **energies = xcalloc(rail_count, sizeof(*energies));

	for (size_t rail = 0; rail < rail_count; rail++)
		energies[rail] = profile_microjoules(profile, rail);
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];

		for (size_t depth = stack->depth; depth--;)
			wire_put_varint(&pprof->inner, stack->names[depth]);
		move_into_field(&pprof->message, SAMPLE_LOCATIONS, &pprof->inner);
		for (size_t rail = 0; rail < rail_count; rail++)
			wire_put_varint(&pprof->inner, (uint64_t)energies[rail][i]);
		wire_put_varint(&pprof->inner, (uint64_t)stack->cpu_ns);
		move_into_field(&pprof->message, SAMPLE_VALUES, &pprof->inner);
		write_message(pprof, PROFILE_SAMPLE);
	}
	FOR_EACH(each, energies, rail_count)
		free(*each);
}

static void write_comments(struct pprof *pprof, const struct warnings *warnings)
{
	FOR_EACH(warning, warnings->all, warnings->count)
		wire_put_number(&pprof->fields, PROFILE_COMMENT, write_string(pprof, *warning));
}

void profile_write_pprof(const struct profile *profile, FILE *out)
{
	const struct attribution *attribution = profile->attribution;
	struct pprof pprof = { out };

	write_string(&pprof, "");
	FOR_EACH(name, profile->names.all, profile->names.count)
		write_function(&pprof, (*name)->data);
	wire_put_number(&pprof.message, ANY_ID, ONLY_MAPPING_ID);
	wire_put_number(&pprof.message, MAPPING_HAS_FUNCTIONS, true);
	write_message(&pprof, PROFILE_MAPPING);
	FOR_EACH(rail, attribution->rails, attribution->rail_count) {
		uint64_t name = write_sample_type(&pprof, rail->rail->name, "uJ");

		if (rail == attribution->rails)
			wire_put_number(&pprof.fields, PROFILE_DEFAULT_TYPE, name);
	}
	write_sample_type(&pprof, "cpu_time", "nanoseconds");
	write_samples(&pprof, profile);
	write_comments(&pprof, &profile->report->warnings);
	write_comments(&pprof, &attribution->warnings);
	wire_put_number(&pprof.fields, PROFILE_DURATION_NS,
			(uint64_t)(profile->report->to_ns - profile->report->from_ns));
	write_fields(&pprof);
	bytes_done(&pprof.fields);
	bytes_done(&pprof.message);
	bytes_done(&pprof.inner);
}

/*
 * The format has no escapes. A semicolon would split the name, and flamegraph.pl takes a number at
 * its end for the first count of a differential profile.
 */
static void write_folded_name(const char *name, FILE *out)
{
	AUTO_FREE char *safe = text_for_terminal(name);
	char *space = strrchr(safe, ' ');

	for (char *at = safe; (at = strchr(at, ';'));)
		*at = ':';
	if (space && isdigit((unsigned char)space[1]) &&
	    !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	fputs(safe, out);
}

void profile_write_folded(const struct profile *profile, FILE *out)
{
	const struct attribution *attribution = profile->attribution;
	AUTO_FREE int64_t *energies = profile_microjoules(profile, 0);

	if (attribution->rail_count > 1)
		log_warning("folded stacks hold one rail, so this is %s; --rails chooses another",
			    attribution->rails[0].rail->name);
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];

		if (!energies[i])
			continue;
		if (attribution->rails[0].rail->simulated)
			fputs("[simulated];", out);
		FOR_EACH(name, stack->names, stack->depth) {
			if (name != stack->names)
				fputc(';', out);
			write_folded_name(profile_name(profile, *name), out);
		}
		fprintf(out, " %" PRId64 "\n", energies[i]);
	}
}
