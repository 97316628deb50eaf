// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/json_numbers.h"

#include <math.h>

bool json_read_optional_number(const json_t *object, const char *key, double least, double most,
			       double *amount)
{
	const json_t *value = json_object_get(object, key);

	*amount = json_is_number(value) ? json_number_value(value) : NAN;
	return !value || json_is_null(value) || (*amount >= least && *amount <= most);
}

const char *json_read_mean(const json_t *object, json_int_t all_runs, struct mean *mean)
{
	double value, deviation, runs, error, freedom;

	if (!json_read_optional_number(object, "mean", -MAX_AMOUNT, MAX_AMOUNT, &value) ||
	    (object && !json_object_get(object, "mean")))
		return "mean";
	if (!json_read_optional_number(object, "stddev", 0, MAX_AMOUNT, &deviation))
		return "stddev";
	if (!json_read_optional_number(object, "runs", 0, MAX_FREEDOM, &runs))
		return "runs";
	if (!json_read_optional_number(object, "sem", 0, MAX_AMOUNT, &error))
		return "sem";
	if (!json_read_optional_number(object, "df", 1 - 1e-9, MAX_FREEDOM, &freedom))
		return "df";
	/* Prefer "sem" and "df", which include the uncertainty of the idle power. */
	*mean = json_object_get(object, "sem") && json_object_get(object, "df")
			? (struct mean){ value, error, freedom }
			: mean_from_stddev(value, deviation,
					   isnan(runs) ? (double)all_runs : floor(runs));
	return NULL;
}

void json_read_bounds(const json_t *array, double *low, double *high)
{
	const json_t *first = json_array_get(array, 0), *second = json_array_get(array, 1);

	*low = json_is_number(first) ? json_number_value(first) : NAN;
	*high = json_is_number(second) ? json_number_value(second)
		: json_is_array(array) ? INFINITY
				       : NAN;
}
