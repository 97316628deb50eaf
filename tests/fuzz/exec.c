// SPDX-License-Identifier: Apache-2.0
/*
 * The input is what an exec: meter's command prints: its log, and after a form feed its standard
 * error. No command is run.
 */
#include <sys/param.h>

#include "base/child.h"
#include "hal/backends/named/program_log.h"
#include "hal/logs/formats.h"
#include "tests/fuzz/fuzz.h"

#define BATCH_ROWS 4

static struct fuzz_file out, err;
static int status;

/* With no pid, program_stop() has nothing to end. */
STAND_IN(int, program_start, struct program *program, const char *line, bool terminal)
{
	*program = (struct program){ .fd = -1, .in = -1, .out = out.fd, .err = dup(err.fd) };
	return 0;
}

STAND_IN(int, child_await, pid_t pid, int64_t timeout_ns)
{
	return status;
}

/* Every row has a value. */
static void take_rows(struct program_log *log)
{
	size_t rails = log->info->rail_count, count;
	AUTO_FREE int64_t *values = xcalloc(BATCH_ROWS * rails, sizeof(*values));
	int64_t stamps[BATCH_ROWS];

	while ((count = program_log_take_rows(log, &(struct scans){ stamps, values },
					      BATCH_ROWS))) {
		CHECK(count <= BATCH_ROWS);
		for (size_t row = 0; row < count; row++) {
			bool has_value = false;

			FOR_EACH(value, &values[row * rails], rails)
				has_value |= *value != SCAN_NO_VALUE;
			CHECK(has_value);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct log_options options = { .is_live = true };
	const uint8_t *feed = size ? memchr(data, '\f', size) : NULL;
	size_t log_size = feed ? (size_t)(feed - data) : size;
	struct program_log log = { "meter", &options };

	options.formats = options.formats ?: log_formats_load(NULL);
	out = fuzz_file_new(data, log_size);
	err = fuzz_file_new(data + log_size, size - log_size);
	status = feed && feed + 1 < data + size ? (int8_t)feed[1] : 0;
	CHECK(program_log_start(&log));
	while (!log.problem) {
		program_log_read(&log, BATCH_ROWS);
		if (log.info && size % 4 == 0)
			program_log_keep_latest(&log);
		if (log.info)
			take_rows(&log);
	}
	CHECK(*log.problem && log.warnings.count <= log.warnings.limit);
	close_descriptor(&log.program.err);
	program_log_done(&log);
	close(out.fd);
	close(err.fd);
	return 0;
}
