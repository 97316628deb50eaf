// SPDX-License-Identifier: Apache-2.0
/* The input is two results of `stat`, with a form feed between, or one to compare with itself. */
#include "agent/analysis/result/result_file.h"
#include "tests/fuzz/check_comparison.h"

static struct result *read_result(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	unsigned errors = fuzz_errors;
	struct result *result = result_read(file.path, NULL);

	CHECK(fuzz_errors - errors == !result);
	close(file.fd);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *form_feed = memchr(data, '\f', size);
	size_t first_size = form_feed ? (size_t)(form_feed - data) : size,
	       skipped = form_feed ? first_size + 1 : 0;
	struct result *a = read_result(data, first_size);
	struct result *b = read_result(data + skipped, size - skipped);

	if (a && b)
		check_comparison(a, b);
	result_free(a);
	result_free(b);
	return 0;
}
