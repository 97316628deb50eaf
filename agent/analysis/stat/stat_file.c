// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat_file.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/limits.h"

#define MAX_FILE_BYTES (64 * 1024 * 1024)
/* The largest number accepted: far above any measurement, but its square does not overflow. */
#define MAX_AMOUNT 1e100
#define MAX_FREEDOM 1e7
#define HINT "save one with 'railtrace stat --json -- COMMAND > FILE'"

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
	text_file_done(&file);
	return root;
}

/* Returns false unless the value is a number in the range, or is null or absent (NAN). */
static bool read_optional_number_in_range(const json_t *object, const char *key, double least,
					  double most, double *amount)
{
	const json_t *value = json_object_get(object, key);

	*amount = json_is_number(value) ? json_number_value(value) : NAN;
	return !value || json_is_null(value) || (*amount >= least && *amount <= most);
}

/* Returns NULL, or the key whose value is invalid. */
static const char *read_mean(const json_t *object, json_int_t all_runs, struct mean *mean)
{
	double value, deviation, runs, error, freedom;

	if (!read_optional_number_in_range(object, "mean", -MAX_AMOUNT, MAX_AMOUNT, &value) ||
	    (object && !json_object_get(object, "mean")))
		return "mean";
	if (!read_optional_number_in_range(object, "stddev", 0, MAX_AMOUNT, &deviation))
		return "stddev";
	if (!read_optional_number_in_range(object, "runs", 0, MAX_FREEDOM, &runs))
		return "runs";
	if (!read_optional_number_in_range(object, "sem", 0, MAX_AMOUNT, &error))
		return "sem";
	if (!read_optional_number_in_range(object, "df", 1 - 1e-9, MAX_FREEDOM, &freedom))
		return "df";
	/* Prefer "sem" and "df", which include the uncertainty of the idle power. */
	*mean = json_object_get(object, "sem") && json_object_get(object, "df")
			? (struct mean){ value, error, freedom }
			: mean_from_stddev(value, deviation,
					   isnan(runs) ? (double)all_runs : floor(runs));
	return NULL;
}

/*
 * Files from railtrace 0.1.0 have no "too_short" key, so search their warnings. The warning names
 * one rail and only counts the others, so with others it applies to every rail.
 */
static bool has_too_short_warning_for_rail(const struct stat_file *file, const char *name)
{
	AUTO_FREE char *words = xasprintf(" is too short for %s, which ", name);
	const json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(file->root, "warnings"), i, warning) {
		const char *text = text_after_prefix(json_string_value(warning), "a run of ");

		if (text && (strstr(text, words) || strstr(text, ", and likewise for ")))
			return true;
	}
	return false;
}

/* railtrace 0.1.0 wrote 0 J for a run in which a slow counter did not change. */
static bool has_run_with_zero_energy(const struct stat_file *file, const json_t *energy)
{
	const json_t *least = json_object_get(energy, "min");

	return !file->idle_subtracted && json_is_number(least) && json_number_value(least) == 0 &&
	       json_number_value(json_object_get(energy, "max")) > 0;
}

/* Returns NULL, or the key whose value is invalid. */
static const char *read_rail_energy(const struct stat_file *file, const json_t *object,
				    struct stat_file_rail *rail)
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
				  has_too_short_warning_for_rail(file, rail->name);
	}
	if (!read_optional_number_in_range(object, "shortest_run_s", 0, MAX_AMOUNT,
					   &rail->shortest_run_s))
		return "shortest_run_s";
	return read_mean(energy, file->runs, &rail->joules);
}

/* Adds one rail to `file`. Returns NULL, or an error message that the caller frees. */
static char *read_rail(struct stat_file *file, const json_t *object)
{
	const json_t *energy = json_object_get(object, "energy_j");
	struct stat_file_rail rail = {
		json_string_value(json_object_get(object, "name")),
		.in_total = json_is_true(json_object_get(object, "in_total")),
		.reverse = json_is_true(json_object_get(object, "reverse")),
	};

	if (!rail.name)
		return xstrdup("a rail has no name");
	if (stat_file_find_rail(file, rail.name))
		return xasprintf("it has two rails named %s", rail.name);
	if (!json_is_object(energy))
		return xasprintf("%s has no energy_j with a mean", rail.name);

	const char *key = read_rail_energy(file, object, &rail);

	file->total.too_short |= rail.in_total && rail.too_short;
	file->total.no_confidence_interval |= rail.in_total && rail.no_confidence_interval;
	APPEND(file->rails, file->rail_count) = rail;
	return key ? xasprintf("the %s of %s is not a number that it can be", key, rail.name)
		   : NULL;
}

static char *parse_stat_result(struct stat_file *file)
{
	const json_t *root = file->root, *rails = json_object_get(root, "rails");
	const json_t *total = json_object_get(root, "total");
	double runs;

	if (json_object_get(root, "regions"))
		return xstrdup("it is a report, which has no runs");
	if (!read_optional_number_in_range(root, "runs", 1, MAX_FREEDOM, &runs) ||
	    runs != floor(runs))
		return xstrdup("it has no count of \"runs\"");
	if (!json_array_size(rails) || json_array_size(rails) > 2 * MAX_RAILS)
		return xstrdup("it has no list of 1 to 2,048 \"rails\"");
	file->runs = (json_int_t)runs;
	file->simulated = json_is_true(json_object_get(root, "simulated"));
	file->idle_subtracted = json_is_number(json_object_get(root, "idle_s"));
	file->total.name = json_is_object(total) ? "total" : NULL;
	file->total_is_partial =
		json_is_true(json_object_get(json_object_get(root, "total_parts"), "partial"));
	file->warning_count = json_array_size(json_object_get(root, "warnings"));
	if (read_mean(json_object_get(root, "duration_s"), file->runs, &file->seconds) ||
	    read_rail_energy(file, total, &file->total))
		return xstrdup("its duration or its total is not a number that it can be");

	char *problem = NULL;

	for (size_t i = 0; i < json_array_size(rails) && !problem; i++)
		problem = read_rail(file, json_array_get(rails, i));
	return problem;
}

struct stat_file *stat_file_read(FILE *in, const char *name)
{
	struct stat_file *file = xcalloc(1, sizeof(*file));

	*file = (struct stat_file){ name, load_json(in, name) };

	AUTO_FREE char *problem = file->root ? parse_stat_result(file) : NULL;

	if (problem)
		log_error("%s is not a result of stat: %s; " HINT, name, problem);
	if (file->root && !problem)
		return file;
	stat_file_free(file);
	return NULL;
}

void stat_file_free(struct stat_file *file)
{
	if (!file)
		return;
	json_decref(file->root);
	free(file->rails);
	free(file);
}

const struct stat_file_rail *stat_file_find_rail(const struct stat_file *file, const char *name)
{
	FOR_EACH(rail, file->rails, file->rail_count)
		if (text_equal(rail->name, name))
			return rail;
	return NULL;
}
