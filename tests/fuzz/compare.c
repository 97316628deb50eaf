// SPDX-License-Identifier: Apache-2.0
/* The input is two results of `stat`, with a form feed between, or one to compare with itself. */
#include "agent/analysis/stat/compare.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"

static struct stat_file *read_result(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	FILE *in = fopen(file.path, "r");
	unsigned errors = fuzz_errors;
	struct stat_file *result = stat_file_read(in, "result.json");

	CHECK(fuzz_errors - errors == !result);
	fclose(in);
	close(file.fd);
	return result;
}

static void check_change(const struct change *change)
{
	CHECK(!(change->low > change->difference.value) &&
	      !(change->high < change->difference.value));
	CHECK(change->verdict != VERDICT_MORE || change->b > change->a);
	CHECK(change->verdict != VERDICT_LESS || (change->b < change->a && !change->fails));
}

static void check_comparison(const struct comparison *comparison)
{
	json_t *json = comparison_json(comparison);
	struct fuzz_output text;

	FOR_EACH(change, comparison->rails, comparison->rail_count)
		check_change(change);
	check_change(&comparison->total);
	CHECK(json_array_size(json_object_get(json, "rails")) == comparison->rail_count);
	comparison_print(comparison, fuzz_output_open(&text));
	fuzz_output_close(&text);
	json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *capture_info = memchr(data, '\f', size);
	size_t first_size = capture_info ? (size_t)(capture_info - data) : size,
	       skipped = capture_info ? first_size + 1 : 0;
	struct stat_file *a = read_result(data, first_size);
	struct stat_file *b = read_result(data + skipped, size - skipped);
	struct compare_options gate = { .has_gate = true, .limit_percent = 5 };
	struct comparison *comparison = a && b ? comparison_new(a, b, &gate) : NULL;

	if (comparison)
		check_comparison(comparison);
	comparison_free(comparison);
	stat_file_free(a);
	stat_file_free(b);
	return 0;
}
