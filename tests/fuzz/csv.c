// SPDX-License-Identifier: Apache-2.0
/* The input is an instrument's CSV. A digit or colon at its start, and then !, chooses flags. */
#include "agent/analysis/common/walk.h"
#include "agent/analysis/import/import.h"
#include "agent/analysis/verify/verify.h"
#include "base/clock.h"
#include "tests/fuzz/fuzz.h"

#define MAX_POWER_W 1e5
#define FLAGS(...) (&(const struct import_options){ __VA_ARGS__ })

static struct named_column by_number[] = { { QUANTITY_TIME, "1:s" }, { QUANTITY_POWER, "2:mW" } };
static struct named_column by_name[] = { { QUANTITY_VOLTAGE, "u:V" }, { QUANTITY_CURRENT, "i" } };
static struct import_mark marks[] = { { "first", "+0s" }, { "later", "1" } };

static const struct import_options *const flag_sets[] = {
	FLAGS(),
	FLAGS(.log.volts = 3.3, .separate = true),
	FLAGS(.log.volts = 3.3, .log.rate_hz = 10),
	FLAGS(.log.columns = by_number, .log.column_count = COUNT_OF(by_number)),
	FLAGS(.log.columns = by_name, .log.column_count = COUNT_OF(by_name), .log.shunt_ohms = 0.1),
	FLAGS(.log.delimiter = ';', .log.decimal_mark = ',', .log.skipped_lines = 1),
	FLAGS(.max_step_ns = 3600 * NS_PER_S, .period_ns = NS_PER_S),
	FLAGS(.marks = marks, .mark_count = COUNT_OF(marks)),
	FLAGS(.log.names = (char *[]){ "first", "second" }, .log.name_count = 2),
	FLAGS(.start_ns = 1700000000 * NS_PER_S, .log.date_order = DATES_DAY_FIRST),
	FLAGS(.log.key_column = "2", .log.key_value = "0"),
};

/* Only the CSV of `export` gives energy itself, which no limit on power bounds. */
static void check_interval(void *is_export, const struct trace_rail *rail,
			   const struct interval *interval)
{
	double most_uj = MAX_POWER_W * (double)(interval->end_ns - interval->start_ns) * 1e-3;

	CHECK(*(bool *)is_export || interval->uj <= most_uj * (1 + 1e-9) + 1);
}

static void check_sample(void *is_export, const struct trace_rail *rail, int64_t time_ns, bool fell)
{
	CHECK(!fell);
}

/* What is accepted becomes a trace that breaks no rule. */
static void check_trace(const struct bytes *trace, bool is_export)
{
	struct fuzz_file file = fuzz_file_new(trace->data, trace->size);
	struct trace_index *index = trace_index_open(file.path);
	FILE *out = fopen(getenv("FUZZ_LOG") ? "/dev/stderr" : "/dev/null", "w");

	CHECK(index);

	int broken = verify_trace(index, true, out);

	fclose(out);
	CHECK(!broken && trace_walk(index, &(struct walk_visitor){ check_interval, check_sample },
				    &is_export) == 0);
	trace_index_free(index);
	close(file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t skipped = size >= 2 && data[0] >= '0' && data[0] <= ':' && data[1] == '!' ? 2 : 0;
	struct fuzz_file file = fuzz_file_new(data + skipped, size - skipped);
	struct fuzz_sink trace = fuzz_sink_new();
	FILE *in = fopen(file.path, "r");
	unsigned errors = fuzz_errors;
	int error =
		import_csv(in, "bench.csv", flag_sets[skipped ? data[0] - '0' : 0], &trace.sink);

	CHECK(fuzz_errors - errors == (error < 0));
	if (!error)
		check_trace(&trace.content, memmem(data, size, "energy_j", strlen("energy_j")));
	bytes_done(&trace.content);
	fclose(in);
	close(file.fd);
	return 0;
}
