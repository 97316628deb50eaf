// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <string.h>

#include "agent/analysis/import/import.h"
#include "base/alloc.h"
#include "tests/unit/unit.h"

static struct bytes trace;

static int keep_block(struct sink *sink, const struct block *block)
{
	bytes_append(&trace, block->data, block->size);
	return 0;
}

static int import_text(const char *text, const struct import_options *options)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct sink sink = { keep_block, FRAMING_FILE, SINK_MIN_BLOCK };
	FILE *in = fmemopen(copy, strlen(copy), "r");
	int error = import_log(in, "bench.csv", options, &sink);

	fclose(in);
	return error;
}

static void test_current_needs_a_voltage_and_names_its_rail(void **state)
{
	const char *text = "Time (s),Motor current (mA)\n0,100\n1,100\n2,100\n";

	assert_int_equal(import_text(text, &(struct import_options){}), -EINVAL);
	assert_int_equal(trace.size, 0);
	assert_int_equal(import_text(text, &(struct import_options){ .log.volts = 5 }), 0);
	assert_non_null(memmem(trace.data, trace.size, "Motor", strlen("Motor")));
	bytes_done(&trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_current_needs_a_voltage_and_names_its_rail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
