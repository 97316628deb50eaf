// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/named/program_log.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <syslog.h>

#include "base/clock.h"
#include "base/text.h"

/* After such a pause, the program has printed a whole round of readings. */
#define PAUSE_NS (100 * NS_PER_MS)
/* One call reads no more often, so that a flood of text cannot hold its thread. */
#define MAX_READS 64
/* How long to watch for a program's end: after a pause, and if it keeps printing old rows. */
#define END_WAIT_MS 10
#define MAX_BACKLOG_NS (2 * NS_PER_S)
#define MAX_WARNINGS 20
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

struct queued_reading {
	size_t rail;
	int64_t stamp, value;
};

struct rail_state {
	/* The stamp of its last reading. */
	int64_t stamp;
	/* For a counter, the reader's joules at its last reset. */
	double reset_j;
};

static void on_start(void *context, const struct log_description *info)
{
	struct program_log *log = context;

	log->info = info;
	log->states = xcalloc(info->rail_count, sizeof(*log->states));
}

static void queue_reading(struct program_log *log, size_t rail, int64_t stamp, int64_t value)
{
	PUSH(log->queue, log->count, log->capacity) = (struct queued_reading){ rail, stamp, value };
	log->states[rail].stamp = stamp;
}

static char *on_reading(void *context, const struct log_reading *row)
{
	struct program_log *log = context;
	size_t rail = row->rail->index;
	struct rail_state *state = &log->states[rail];
	bool is_counter = row->rail->method == METHOD_COUNTER;
	int64_t stamp = row->time_ns - MIN(log->info->first_ns, 0);
	struct reading reading;

	/* The sampler knows a reset by a counter that falls. */
	if (row->gap == LOG_GAP_RESET && !isnan(row->value))
		state->reset_j = row->value;
	else if (row->gap || isnan(row->value))
		/* The gap needs a stamp of its own, between those of the rail's readings. */
		queue_reading(log, rail, MAX(stamp - !isnan(row->value), state->stamp + 1),
			      SCAN_BAD_VALUE);
	if (isnan(row->value))
		return NULL;

	double value = is_counter ? (row->value - state->reset_j) * 1e6 : row->value * 1e9;

	queue_reading(log, rail, stamp,
		      reading_set(&reading, value) ? SCAN_BAD_VALUE : reading.value);
	return NULL;
}

/* The reader's hints name the flags of `import`, which other commands do not have. */
static char *explain_flags(const char *message)
{
	return message && strstr(message, " --")
		       ? xasprintf("%s; write --FLAG VALUE as --meter-option FLAG=VALUE", message)
		       : xstrdup(message);
}

static void on_reader_message(void *context, int priority, const char *message)
{
	if (priority <= LOG_WARNING)
		warnings_add_and_free(&((struct program_log *)context)->warnings,
				      explain_flags(message));
}

bool program_log_start(struct program_log *log)
{
	static const struct log_handler handler = { on_start, on_reading, on_reader_message };
	int error = program_start(&log->program, log->line, log->terminal);

	log->start_ns = now_ns();
	log->warnings.limit = MAX_WARNINGS;
	log->reader = log_reader_new("its output", log->options, &handler, log);
	if (error)
		log->problem = xasprintf("cannot start sh: %s; check $PATH, and the limits on "
					 "processes and open files",
					 strerror(-error));
	return !error;
}

void program_log_stop(struct program_log *log)
{
	program_stop(&log->program);
	if (log->reader)
		log_reader_free(log->reader);
	free(log->problem);
	free(log->not_started_reason);
	free(log->queue);
	free(log->states);
	*log = (struct program_log){ log->line, log->options, log->terminal, log->warnings,
				     log->warnings_shown };
}

void program_log_done(struct program_log *log)
{
	program_log_stop(log);
	warnings_done(&log->warnings);
}

/* Adds the program's last line on stderr to the cause, or else the hint. */
static char *join_cause_and_stderr(const struct program_log *log, const char *cause,
				   const char *hint)
{
	AUTO_FREE char *stderr_line =
		text_to_valid_utf8(log->program.stderr_line, PROGRAM_LINE_BYTES);

	return *stderr_line ? xasprintf("%s, and said: %s", cause, stderr_line)
			    : xasprintf("%s; %s", cause, hint);
}

static char *describe_exit(struct program_log *log, const char *reader_error)
{
	int status = program_status(&log->program);

	log->has_finished = status == 0;
	if (status <= 0 && log->last_output_ns && reader_error)
		return explain_flags(reader_error);
	if (status < 0)
		return join_cause_and_stderr(log, "the command closed its output",
					     "it must print its readings there");
	if (status == 0)
		return log->info ? xstrdup("the command ended; it should keep printing, so put one "
					   "that prints once in a loop")
				 : join_cause_and_stderr(
					   log, "the command ended and printed nothing",
					   "it must print its readings to standard output");

	AUTO_FREE char *cause =
		status > 128 && status < 128 + NSIG
			? xasprintf("the command was ended by signal %d", status - 128)
			: xasprintf("the command failed with status %d", status);
	char *problem = join_cause_and_stderr(log, cause, "run it by hand to see why");

	if (status == STATUS_NOT_FOUND || status == STATUS_NOT_EXECUTABLE)
		text_append(&problem, "; ", "%s",
			    status == STATUS_NOT_FOUND ? "install it, or give its whole path"
						       : "make it executable for this user");
	return problem;
}

/* Returns false if there is nothing more to read for now. */
static bool read_and_parse_once(struct program_log *log)
{
	char text[4096];
	ssize_t size = program_read(&log->program, text, sizeof(text));

	if (size < 0)
		log->problem = describe_exit(log, log_reader_end(log->reader, true));
	if (size <= 0)
		return false;
	log->last_output_ns = now_ns();
	log->has_tried = false;
	log->problem = explain_flags(
		log_reader_feed(log->reader, text, (size_t)size, log->last_output_ns));
	log->is_garbage = log->problem;
	return true;
}

void program_log_read(struct program_log *log, size_t rows)
{
	size_t wanted = rows * (log->info ? log->info->rail_count : 1);

	if (log->first) {
		log->count -= log->first;
		memmove(log->queue, log->queue + log->first, log->count * sizeof(*log->queue));
		log->first = 0;
	}
	for (int i = 0;
	     i < MAX_READS && !log->problem && log->count < wanted && read_and_parse_once(log); i++)
		continue;
	if (log->problem)
		return;
	if (!log->info && log->last_output_ns && !log->has_tried &&
	    now_ns() - log->last_output_ns > PAUSE_NS) {
		free(log->not_started_reason);
		log->not_started_reason = explain_flags(log_reader_try_start(log->reader));
		log->has_tried = true;
	}
	if (log->program.has_new_stderr_line)
		warnings_add(&log->warnings, "the command said: %s", log->program.stderr_line);
	log->program.has_new_stderr_line = false;
}

void program_log_await_rails(struct program_log *log, int64_t timeout_ns)
{
	int64_t deadline_ns = now_ns() + timeout_ns;

	while (!log->info && !log->problem && now_ns() < deadline_ns) {
		poll(&(struct pollfd){ log->program.fd, POLLIN }, 1, 20);
		program_log_read(log, 1);
	}
}

/* Whether the rows so far cover more time than the program has run. */
static bool has_backlog(const struct program_log *log)
{
	return log->info->has_times && log->states[0].stamp - MAX(log->info->first_ns, 0) >
					       log->last_output_ns - log->start_ns;
}

bool program_log_ends_at_once(struct program_log *log)
{
	int64_t start_ns = now_ns();

	while (log->info && !log->problem &&
	       now_ns() - start_ns <
		       (has_backlog(log) ? MAX_BACKLOG_NS : END_WAIT_MS * NS_PER_MS) &&
	       poll(&(struct pollfd){ log->program.fd, POLLIN }, 1, END_WAIT_MS) > 0) {
		program_log_keep_latest(log);
		program_log_read(log, 2);
	}
	return log->info && log->has_finished;
}

size_t program_log_take_rows(struct program_log *log, const struct scans *scans, size_t rows)
{
	size_t count = 0, channels = log->info ? log->info->rail_count : 0;
	int64_t *values = NULL;

	for (; log->first < log->count; log->first++) {
		const struct queued_reading *reading = &log->queue[log->first];

		if (!values || reading->stamp != scans->stamps[count - 1] ||
		    values[reading->rail] != SCAN_NO_VALUE) {
			if (count == rows)
				break;
			values = &scans->values[count * channels];
			scans->stamps[count++] = reading->stamp;
			FOR_EACH(value, values, channels)
				*value = SCAN_NO_VALUE;
		}
		values[reading->rail] = reading->value;
	}
	return count;
}

void program_log_discard_output(struct program_log *log)
{
	for (int i = 0; i < MAX_READS && !log->problem && read_and_parse_once(log); i++)
		log->count = 0;
	log->first = log->count = 0;
}

void program_log_keep_latest(struct program_log *log)
{
	AUTO_FREE bool *seen = xcalloc(log->info->rail_count, sizeof(*seen));
	size_t kept = log->count;

	for (size_t i = log->count; i-- > log->first;) {
		if (seen[log->queue[i].rail])
			continue;
		seen[log->queue[i].rail] = true;
		log->queue[--kept] = log->queue[i];
	}
	log->first = kept;
}

char *program_log_describe_timeout(const struct program_log *log, int64_t waited_ns)
{
	AUTO_FREE char *cause = xasprintf("the command printed %s in %s",
					  log->last_output_ns ? "no readings" : "nothing",
					  DURATION_TEXT(waited_ns));
	char *problem =
		join_cause_and_stderr(log, cause, log->not_started_reason ?: PROGRAM_FLUSH_HINT);

	text_append(&problem, "; ", "if it is slow, raise timeout=");
	return problem;
}
