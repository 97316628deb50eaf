// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a log, which is imported, and also read live if its size divides by 5. A character
 * from 0 to = at its start, and then !, chooses flags. If the log has a form feed, the text before
 * that is its format.
 */
#include <sys/param.h>

#include "agent/analysis/common/walk.h"
#include "agent/analysis/import/import.h"
#include "agent/analysis/verify/verify.h"
#include "base/clock.h"
#include "hal/limits.h"
#include "hal/logs/formats.h"
#include "hal/logs/reader/log_reader.h"
#include "tests/fuzz/fuzz.h"

#define MAX_POWER_W 1e5
#define FLAGS(...) (&(const struct import_options){ __VA_ARGS__ })

static struct named_column by_number[] = { { ROLE_TIME, "1:s" }, { ROLE_POWER, "2:mW" } };
static struct named_column by_name[] = { { ROLE_VOLTAGE, "u:V" }, { ROLE_CURRENT, "i" } };
static struct named_column filter[] = { { ROLE_ROWS, "2", "0" } };
static struct named_column totals[] = { { ROLE_SPLIT, "2" },
					{ ROLE_ENERGY, "e*:J" },
					{ ROLE_ROW_ENERGY, "d*:J" } };
static struct named_column means[] = { { ROLE_DURATION, "1:s" } };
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
	FLAGS(.log.columns = filter, .log.column_count = COUNT_OF(filter)),
	FLAGS(.log.columns = totals, .log.column_count = COUNT_OF(totals)),
	FLAGS(.log.columns = means, .log.column_count = COUNT_OF(means)),
	FLAGS(.log.averages = true, .log.last_line = 20),
};

/* The limit on power does not bound a single step of a column of energy. */
static void check_interval(void *has_energy, const struct trace_rail *rail,
			   const struct interval *interval)
{
	double most_uj = MAX_POWER_W * (double)(interval->end_ns - interval->start_ns) * 1e-3;

	CHECK(*(bool *)has_energy || interval->uj <= most_uj * (1 + 1e-9) + 1);
}

static void check_sample(void *has_energy, const struct trace_rail *rail, int64_t time_ns,
			 bool fell)
{
	CHECK(!fell);
}

/* What is accepted becomes a trace that breaks no rule. */
static void check_trace(struct fuzz_sink *trace, bool has_energy)
{
	struct trace_index *index = fuzz_read_back(trace);
	struct fuzz_output output;
	int broken =
		verify_trace(index, true, getenv("FUZZ_LOG") ? stderr : fuzz_output_open(&output));

	if (!getenv("FUZZ_LOG"))
		fuzz_output_close(&output);
	CHECK(!broken && trace_walk(index, &(struct walk_visitor){ check_interval, check_sample },
				    &has_energy) == 0);
	trace_index_free(index);
}

struct live {
	const struct log_description *description;
	size_t rail_count;
	double joules[MAX_RAILS];
};

static void on_start(void *context, const struct log_description *description)
{
	struct live *live = context;

	CHECK(!live->description && description->rail_count &&
	      description->rail_count <= MAX_RAILS);
	live->description = description;
	live->rail_count = description->rail_count;
}

static char *on_reading(void *context, const struct log_reading *reading)
{
	struct live *live = context;
	size_t index = reading->rail->index;

	CHECK(index < live->rail_count && (reading->gap || isfinite(reading->value)));
	if (reading->rail->method == METHOD_COUNTER && !isnan(reading->value)) {
		CHECK(reading->value >= live->joules[index]);
		live->joules[index] = reading->value;
	}
	return NULL;
}

static void on_note(void *context, int priority, const char *message)
{
	CHECK(*message);
}

static void read_live(const uint8_t *data, size_t size, struct log_options options)
{
	static const struct log_handler handler = { on_start, on_reading, on_note };
	size_t piece = size / 2 + 1;
	struct live live = {};

	options.is_live = true;

	struct log_reader *reader = log_reader_new("live", &options, &handler, &live);

	for (size_t at = 0; at < size; at += piece) {
		log_reader_feed(reader, data + at, MIN(piece, size - at), (int64_t)at * 1000000);
		if (size % 4)
			CHECK(log_reader_try_start(reader) || live.description);
	}
	CHECK(log_reader_end(reader, size % 3 == 0) || live.description);
	log_reader_free(reader);
}

static void read_log(const uint8_t *data, size_t size, const struct import_options *options)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	struct fuzz_sink trace = fuzz_sink_new();
	FILE *in = fopen(file.path, "r");
	unsigned errors = fuzz_errors;
	int error = import_log(in, "bench.csv", options, &trace.sink);

	CHECK(fuzz_errors - errors == (error < 0));
	if (!error)
		check_trace(&trace, memmem(data, size, "energy_j", strlen("energy_j")) ||
					    memmem(trace.content.data, trace.content.size,
						   "counter", strlen("counter")));
	bytes_done(&trace.content);
	fclose(in);
	close(file.fd);
	if (size % 5 == 0)
		read_live(data, size, options->log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct log_formats *known;
	size_t skipped =
		size >= 2 && data[0] >= '0' && data[0] < '0' + COUNT_OF(flag_sets) && data[1] == '!'
			? 2
			: 0;
	struct import_options options = *flag_sets[skipped ? data[0] - '0' : 0];
	const uint8_t *log = data + skipped,
		      *feed = size ? memchr(log, '\f', size - skipped) : NULL;

	options.log.formats = known = known ?: log_formats_load(NULL);
	if (!feed) {
		read_log(log, size - skipped, &options);
		return 0;
	}

	struct log_formats *own = xcalloc(1, sizeof(*own));
	AUTO_FREE char *text = xasprintf("%.*s", (int)(feed - log), log);

	/* The C library takes exponential time or memory on nested repeats, and on references. */
	for (size_t i = 0; text[i]; i++)
		if (strchr("{\\+", text[i]))
			text[i] = '.';

	AUTO_FREE char *problem = log_formats_add(own, "own", text);

	own->is_forced = true;
	options.log.formats = own;
	if (!problem)
		read_log(feed + 1, size - (size_t)(feed + 1 - data), &options);
	log_formats_free(own);
	return 0;
}
