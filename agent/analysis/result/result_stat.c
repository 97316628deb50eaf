// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/result_stat.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/result/json_numbers.h"
#include "agent/analysis/result/result_regions.h"
#include "agent/config/command_line.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/limits.h"

#define MAX_FILE_BYTES (64 * 1024 * 1024)
#define MAX_NOTES 10
#define HINT "name a trace, or save a result with 'railtrace stat --json -- COMMAND > FILE'"

static json_t *load_json(FILE *in, const char *name)
{
	struct text_file file = { in };
	struct bytes text = {};
	json_error_t problem;
	int result;

	while ((result = text_file_read(&file, &text)) > 0 && text.size <= MAX_FILE_BYTES)
		;

	json_t *root = result ? NULL
			      : json_loadb(text.size ? (char *)text.data : "", text.size,
					   JSON_REJECT_DUPLICATES, &problem);

	if (result > 0)
		log_error("%s is over 64 MiB, so it is hardly a result of stat; " HINT, name);
	else if (result < 0)
		log_error("cannot read %s: %s", name, strerror(-result));
	else if (!text.size)
		log_error("%s is empty, as it is when stat fails; " HINT, name);
	else if (!root)
		log_error("%s:%d: this is not JSON (%s); " HINT, name, problem.line, problem.text);
	bytes_done(&text);
	return root;
}

/*
 * Files from railtrace 0.1.0 have no "too_short" key, so search their warnings. The warning names
 * one rail and only counts the others, so with others it applies to every rail.
 */
static bool has_too_short_warning_for_rail(const json_t *root, const char *name)
{
	AUTO_FREE char *words = xasprintf(" is too short for %s, which ", name);
	const json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(root, "warnings"), i, warning) {
		const char *text = text_after_prefix(json_string_value(warning), "a run of ");

		if (text && (strstr(text, words) || strstr(text, ", and likewise for ")))
			return true;
	}
	return false;
}

/* railtrace 0.1.0 wrote 0 J for a run in which a slow counter did not change. */
static bool has_run_with_zero_energy(const struct result *file, const json_t *energy)
{
	const json_t *least = json_object_get(energy, "min");

	return !file->idle_subtracted && json_is_number(least) && json_number_value(least) == 0 &&
	       json_number_value(json_object_get(energy, "max")) > 0;
}

static double number_or(const json_t *value, double otherwise)
{
	return json_is_number(value) ? json_number_value(value) : otherwise;
}

/* A longer run uses more energy at the same power, so the noise comes from each run's own power. */
static struct mean mean_watts(const struct result *file, const json_t *root, const json_t *object,
			      struct mean joules)
{
	const json_t *energies = json_object_get(json_object_get(object, "energy_j"), "values");
	const json_t *durations = json_object_get(json_object_get(root, "duration_s"), "values");
	size_t count = json_array_size(energies);
	AUTO_FREE double *watts = xcalloc(count, sizeof(*watts));
	double seconds = file->seconds.value;

	for (size_t i = 0; i < count; i++)
		watts[i] = number_or(json_array_get(energies, i), NAN) /
			   number_or(json_array_get(durations, i), NAN);

	struct mean mean = values_mean(watts, count);

	if (!isfinite(mean.error))
		mean = (struct mean){ NAN, joules.error / seconds, joules.freedom };
	mean.value = number_or(json_object_get(object, "mean_w"), joules.value / seconds);
	return fabs(mean.value) < MAX_AMOUNT && !(fabs(mean.error) > MAX_AMOUNT)
		       ? mean
		       : (struct mean){ NAN, NAN, NAN };
}

/* Returns NULL, or the key whose value is invalid. */
static const char *read_rail_energy(const struct result *file, const json_t *root,
				    const json_t *object, struct result_rail *rail)
{
	const json_t *energy = json_object_get(object, "energy_j");
	const json_t *too_short = json_object_get(object, "too_short");

	rail->frozen = json_is_true(json_object_get(object, "frozen"));
	if (too_short) {
		rail->too_short = json_is_true(too_short);
		rail->no_confidence_interval =
			rail->too_short && json_is_null(json_object_get(energy, "ci95"));
	} else if (rail != &file->total && !rail->reverse) {
		rail->no_confidence_interval = has_run_with_zero_energy(file, energy);
		rail->too_short = rail->no_confidence_interval ||
				  has_too_short_warning_for_rail(root, rail->name);
	}
	if (!json_read_optional_number(object, "shortest_run_s", 0, MAX_AMOUNT,
				       &rail->shortest_run_s))
		return "shortest_run_s";

	const char *key = json_read_mean(energy, file->runs, &rail->joules);

	json_read_bounds(json_object_get(object, "bounds_j"), &rail->low_j, &rail->high_j);
	rail->has_missing_part =
		number_or(json_object_get(energy, "runs"), NAN) < (double)file->runs;
	rail->watts = mean_watts(file, root, object, rail->joules);
	return bounded_mean_read_json(json_object_get(object, "peak_w"), &rail->peak_w) ? key
											: "peak_w";
}

/* Adds one rail to `file`. Returns NULL, or an error message that the caller frees. */
static char *read_rail(struct result *file, const json_t *root, const json_t *object)
{
	const json_t *energy = json_object_get(object, "energy_j");
	const char *name = json_string_value(json_object_get(object, "name"));
	struct result_rail rail = {
		.in_total = json_is_true(json_object_get(object, "in_total")),
		.reverse = json_is_true(json_object_get(object, "reverse")),
	};

	if (!name)
		return xstrdup("a rail has no name");
	if (result_find_rail(file, name))
		return xasprintf("it has two rails named %s", name);
	if (!json_is_object(energy))
		return xasprintf("%s has no energy_j with a mean", name);
	rail.name = xstrdup(name);

	const char *key = read_rail_energy(file, root, object, &rail);

	file->total.too_short |= rail.in_total && rail.too_short;
	file->total.no_confidence_interval |= rail.in_total && rail.no_confidence_interval;
	APPEND(file->rails, file->rail_count) = rail;
	return key ? xasprintf("the %s of %s is not a number that it can be", key, rail.name)
		   : NULL;
}

/* railtrace 0.1.0 stored only the command, and with any secrets. */
static void read_metadata(struct metadata *metadata, const json_t *root)
{
	const json_t *command = json_object_get(root, "command");
	AUTO_FREE char **words = xcalloc(json_array_size(command) + 1, sizeof(*words));

	metadata_read_json(metadata, json_object_get(root, "metadata"));
	if (json_object_get(root, "metadata"))
		return;
	for (size_t i = 0; i < json_array_size(command); i++)
		words[i] = (char *)json_string_value(json_array_get(command, i));

	char **safe = command_line_hide_secrets(words);
	AUTO_FREE char *line = *safe ? command_line_text(safe, METADATA_MAX_VALUE_BYTES) : NULL;

	metadata_add(metadata, METADATA_COMMAND, NULL, line);
	command_line_free(safe);
}

static char *parse_stat_result(struct result *file, const json_t *root)
{
	const json_t *rails = json_object_get(root, "rails");
	const json_t *total = json_object_get(root, "total");
	double runs;

	if (json_object_get(root, "regions") && !json_object_get(root, "runs"))
		return xstrdup("it is a report, which has no runs");
	if (!json_read_optional_number(root, "runs", 1, MAX_FREEDOM, &runs) || runs != floor(runs))
		return xstrdup("it has no count of \"runs\"");
	if (!json_array_size(rails) || json_array_size(rails) > 2 * MAX_RAILS)
		return xstrdup("it has no list of 1 to 2,048 \"rails\"");
	file->runs = (json_int_t)runs;
	file->is_old = !json_object_get(root, "regions");
	file->regions.marks_lost = json_is_true(json_object_get(root, "marks_lost"));
	read_metadata(&file->metadata, root);
	file->simulated = json_is_true(json_object_get(root, "simulated"));
	file->idle_subtracted = json_is_number(json_object_get(root, "idle_s"));
	file->total.name = json_is_object(total) ? xstrdup("total") : NULL;
	file->total_is_partial =
		json_is_true(json_object_get(json_object_get(root, "total_parts"), "partial"));
	file->warning_count = json_array_size(json_object_get(root, "warnings"));
	if (json_read_mean(json_object_get(root, "duration_s"), file->runs, &file->seconds) ||
	    read_rail_energy(file, root, total, &file->total))
		return xstrdup("its duration or its total is not a number that it can be");
	if (!indicators_read_json(&file->indicators, json_object_get(root, "activity")))
		return xstrdup("an entry of its \"activity\" lacks a name or a valid mean");

	const json_t *notes = json_object_get(json_object_get(root, "activity"), "notes");
	char *problem = NULL;

	file->notes.limit = MAX_NOTES;
	for (size_t i = 0; i < json_array_size(notes); i++)
		warnings_add_and_free(&file->notes,
				      xstrdup(json_string_value(json_array_get(notes, i))));
	for (size_t i = 0; i < json_array_size(rails) && !problem; i++)
		problem = read_rail(file, root, json_array_get(rails, i));
	if (!problem && !result_read_regions(file, json_object_get(root, "regions")))
		return xstrdup("one of its \"regions\" lacks a name, a rail or a valid mean");
	return problem;
}

struct result *result_from_stat_json(FILE *in, const char *name)
{
	json_t *root = load_json(in, name);

	if (!root)
		return NULL;

	struct result *file = xcalloc(1, sizeof(*file));

	file->name = name;

	AUTO_FREE char *problem = parse_stat_result(file, root);

	json_decref(root);
	if (!problem)
		return file;
	log_error("%s is not a result of stat: %s; " HINT, name, problem);
	result_free(file);
	return NULL;
}
