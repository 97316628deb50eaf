// SPDX-License-Identifier: Apache-2.0
/* The input is a budget file and, after a form feed, a result of `stat` to check against it. */
#include "agent/analysis/result/result_stat.h"
#include "tests/fuzz/check_budgets.h"

static FILE *open_bytes(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	FILE *in = fopen(file.path, "r");

	close(file.fd);
	return in;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *form_feed = memchr(data, '\f', size);
	size_t first_size = form_feed ? (size_t)(form_feed - data) : size,
	       skipped = first_size + (form_feed != NULL);
	FILE *first = open_bytes(data, first_size),
	     *second = open_bytes(data + skipped, size - skipped);
	struct budgets budgets = {};
	AUTO_FREE char *problem = budgets_read(&budgets, first, "budget.ini");
	struct result *result = problem ? NULL : result_from_stat_json(second, "result.json");

	CHECK(problem ? strstr(problem, "budget.ini") != NULL : budgets.count > 0);
	if (problem) {
		struct check check = check_with_error("result.json", problem);

		CHECK(check_outcome(&check) == OUTCOME_FAIL);
		check_outputs(&check);
		check_done(&check);
	}
	if (result)
		check_budgets(result, &budgets);
	result_free(result);
	budgets_done(&budgets);
	fclose(first);
	fclose(second);
	return 0;
}
