// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/stat_file.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "agent/analysis/text_file.h"
#include "agent/core/limits.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_FILE_BYTES (64 * 1024 * 1024)
/* Far above any measurement, and low enough that no square overflows. */
#define MAX_AMOUNT 1e100
#define MAX_FREEDOM 1e7
#define CURE "save one with 'railtrace stat --json -- COMMAND > FILE'"

static json_t *load(FILE *in, const char *name)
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
		log_error("%s is over 64 MiB, so it is hardly a result of stat; " CURE, name);
	else if (result < 0)
		log_error("cannot read %s: %s", name, strerror(-result));
	else if (!text.size)
		log_error("%s is empty, as it is when stat fails; " CURE, name);
	else if (!root)
		log_error("%s:%d: this is not JSON (%s); " CURE, name, problem.line, problem.text);
	bytes_done(&text);
	text_file_done(&file);
	return root;
}

/* Gives false unless it is a number in the range, null or absent. The last two give NAN. */
static bool read_amount(const json_t *object, const char *key, double least, double most,
			double *amount)
{
	const json_t *value = json_object_get(object, key);

	*amount = json_is_number(value) ? json_number_value(value) : NAN;
	return !value || json_is_null(value) || (*amount >= least && *amount <= most);
}

/* Gives NULL, or the key that is wrong. */
static const char *read_mean(const json_t *object, json_int_t all_runs, struct mean *mean)
{
	double value, deviation, runs, error, freedom;

	if (!read_amount(object, "mean", -MAX_AMOUNT, MAX_AMOUNT, &value) ||
	    (object && !json_object_get(object, "mean")))
		return "mean";
	if (!read_amount(object, "stddev", 0, MAX_AMOUNT, &deviation))
		return "stddev";
	if (!read_amount(object, "runs", 0, MAX_FREEDOM, &runs))
		return "runs";
	if (!read_amount(object, "sem", 0, MAX_AMOUNT, &error))
		return "sem";
	if (!read_amount(object, "df", 1 - 1e-9, MAX_FREEDOM, &freedom))
		return "df";
	/* These two hold the doubt in the idle power too. */
	*mean = json_object_get(object, "sem") && json_object_get(object, "df")
			? (struct mean){ value, error, freedom }
			: mean_of(value, deviation, isnan(runs) ? (double)all_runs : floor(runs));
	return NULL;
}

/* These give NULL, or what is wrong, for the caller to free. */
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
	if (stat_file_find(file, rail.name))
		return xasprintf("it has two rails named %s", rail.name);
	if (!json_is_object(energy))
		return xasprintf("%s has no energy_j with a mean", rail.name);

	const char *key = read_mean(energy, file->runs, &rail.joules);

	APPEND(file->rails, file->rail_count) = rail;
	return key ? xasprintf("the %s of %s is not a number that it can be", key, rail.name)
		   : NULL;
}

static char *read_result(struct stat_file *file)
{
	const json_t *root = file->root, *rails = json_object_get(root, "rails");
	double runs;

	if (json_object_get(root, "regions"))
		return xstrdup("it is a report, which has no runs");
	if (!read_amount(root, "runs", 1, MAX_FREEDOM, &runs) || runs != floor(runs))
		return xstrdup("it has no count of \"runs\"");
	if (!json_array_size(rails) || json_array_size(rails) > 2 * MAX_RAILS)
		return xstrdup("it has no list of 1 to 2,048 \"rails\"");
	file->runs = (json_int_t)runs;
	file->simulated = json_is_true(json_object_get(root, "simulated"));
	file->less_idle = json_is_number(json_object_get(root, "idle_s"));
	file->warning_count = json_array_size(json_object_get(root, "warnings"));
	if (read_mean(json_object_get(root, "duration_s"), file->runs, &file->seconds) ||
	    read_mean(json_object_get(json_object_get(root, "total"), "energy_j"), file->runs,
		      &file->total_joules))
		return xstrdup("its duration or its total is not a number that it can be");

	char *problem = NULL;

	for (size_t i = 0; i < json_array_size(rails) && !problem; i++)
		problem = read_rail(file, json_array_get(rails, i));
	return problem;
}

struct stat_file *stat_file_read(FILE *in, const char *name)
{
	struct stat_file *file = xcalloc(1, sizeof(*file));

	*file = (struct stat_file){ name, load(in, name) };

	AUTO_FREE char *problem = file->root ? read_result(file) : NULL;

	if (problem)
		log_error("%s is not a result of stat: %s; " CURE, name, problem);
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

const struct stat_file_rail *stat_file_find(const struct stat_file *file, const char *name)
{
	FOR_EACH(rail, file->rails, file->rail_count)
		if (text_equal(rail->name, name))
			return rail;
	return NULL;
}
