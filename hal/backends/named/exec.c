// SPDX-License-Identifier: Apache-2.0
/*
 * A program that prints a log. It has to run before its rails are known, so the search starts it,
 * and a capture that follows at once takes it over with the rows that it has printed.
 */
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/named/program_log.h"
#include "hal/backends/named_meter.h"
#include "hal/buffer.h"
#include "hal/limits.h"
#include "hal/logs/formats.h"

#define BATCH_ROWS 256
#define DEFAULT_TIMEOUT_NS (15 * NS_PER_S)
/* How long a row may take from the program's measurement to us. */
#define LATENCY_NS (50 * NS_PER_MS)
/* Rows that have waited longer for a capture are dropped, since their age is not known. */
#define MAX_WAIT_NS (300 * NS_PER_MS)
#define ENDED_AT_ONCE                                                                       \
	"the command printed its readings at once and ended; put one that prints a single " \
	"reading "                                                                          \
	"in a loop, and read a saved log with 'railtrace import'"

struct exec {
	struct meter meter;
	struct log_options options;
	struct log_formats *formats;
	struct program_log log;
	/* The search started the program, and no capture has taken it over. */
	bool still_runs_from_search;
	/* Its last run ended as soon as it had printed, so those rows were not live readings. */
	bool ended_at_once;
	/* What the log had when the rails were found. */
	char **rail_names;
	bool has_times;
	int64_t stamp_step_ns;
	/* 0 if not given. */
	int64_t timeout_ns;
};

static struct exec *exec_of(const struct buffer *buffer)
{
	return (struct exec *)buffer->meter;
}

static int exec_start(struct buffer *buffer, const struct buffer_request *request,
		      struct undo_log *undo)
{
	struct exec *self = exec_of(buffer);
	struct program_log *log = &self->log;
	bool has_run = self->still_runs_from_search;

	self->still_runs_from_search = false;
	if (!has_run && !program_log_start(log))
		return buffer_report(buffer, -METER_GONE, "%s", log->problem);
	if (!has_run && self->ended_at_once) {
		program_log_await_rails(log, MAX_WAIT_NS);
		self->ended_at_once = program_log_ends_at_once(log);
	}
	if (self->ended_at_once)
		return buffer_report(buffer, -METER_GONE, ENDED_AT_ONCE);

	int64_t waited_ns = log->last_output_ns ? now_ns() - log->last_output_ns : 0;

	if (waited_ns > MAX_WAIT_NS) {
		program_log_discard_output(log);
		waited_ns = 0;
	} else if (log->info && !self->has_times) {
		program_log_keep_latest(log);
	}
	buffer->run = (struct buffer_run){
		.batch = BATCH_ROWS,
		.stamps = self->has_times ? STAMPS_LOGGED : STAMPS_ARRIVAL,
		.fd = log->program.fd,
		.latency_ns = MAX(LATENCY_NS, waited_ns) + self->stamp_step_ns,
		.timeout_ns = self->timeout_ns,
	};
	return 0;
}

static bool has_same_rails(const struct exec *self, const struct log_description *info)
{
	if (info->rail_count != self->meter.channel_count || info->has_times != self->has_times)
		return false;
	for (size_t i = 0; i < info->rail_count; i++)
		if (!text_equal(info->rails[i]->name, self->rail_names[i]) ||
		    info->rails[i]->method != self->meter.channels[i].method)
			return false;
	return true;
}

static ssize_t exec_fetch(struct buffer *buffer, const struct scans *scans)
{
	struct exec *self = exec_of(buffer);
	struct program_log *log = &self->log;

	program_log_read(log, BATCH_ROWS);
	if (log->info && !has_same_rails(self, log->info))
		return buffer_report(buffer, -METER_REWIRED,
				     "the command prints other columns now");

	size_t count = program_log_take_rows(log, scans, BATCH_ROWS);

	if (!count && log->problem)
		return buffer_report(buffer, log->is_garbage ? -METER_GARBAGE : -METER_GONE, "%s",
				     log->problem);
	if (!*buffer->message && log->warnings_shown < log->warnings.count)
		buffer_report(buffer, 0, "%s", log->warnings.all[log->warnings_shown++]);
	return (ssize_t)count;
}

static void exec_stop(struct buffer *buffer, struct undo_log *undo)
{
	program_log_stop(&exec_of(buffer)->log);
}

/* Ends the run that the search started, if no recording follows it. */
static void exec_idle(struct meter *meter)
{
	struct exec *self = (struct exec *)meter;

	if (self->still_runs_from_search)
		program_log_stop(&self->log);
	self->still_runs_from_search = false;
}

static void exec_done(struct meter *meter)
{
	struct exec *self = (struct exec *)meter;

	program_log_done(&self->log);
	log_options_done(&self->options);
	log_formats_free(self->formats);
}

/* Our keys have _ where import's flags have -. */
static const char *set_log_option(struct log_options *options, const char *key, const char *text)
{
	AUTO_FREE char *flag = xstrdup(key);

	for (char *c = flag; (c = strchr(c, '_'));)
		*c = '-';
	return log_options_set(options, flag, text);
}

/* Returns NULL, or what is wrong with the keys that `import` has as flags. */
static const char *set_log_options(struct log_options *options, const struct named_meter *named)
{
	FOR_EACH(option, named->options, named->option_count) {
		const char *problem = set_log_option(options, option->key->key, option->text);

		if (problem && problem != log_options_unknown_key)
			return problem;
	}
	options->is_live = true;
	return log_options_check(options);
}

static char *find_rails(struct exec *self)
{
	struct program_log *log = &self->log;
	int64_t timeout_ns = self->timeout_ns ?: DEFAULT_TIMEOUT_NS;

	program_log_start(log);
	program_log_await_rails(log, timeout_ns);
	if (!log->info)
		return log->problem ? xstrdup(log->problem)
				    : program_log_describe_timeout(log, timeout_ns);
	self->ended_at_once = program_log_ends_at_once(log);
	if (log->info->rail_count > MAX_RAILS)
		return xasprintf(
			"it prints %zu rails, which is over the limit of %d; choose columns "
			"with power=",
			log->info->rail_count, MAX_RAILS);
	return NULL;
}

static void add_channels(struct exec *self, bool separate)
{
	const struct log_description *info = self->log.info;

	self->rail_names = pool_take(&self->meter.pool, xcalloc(info->rail_count, sizeof(char *)));
	FOR_EACH(rail, info->rails, info->rail_count) {
		struct channel channel = {
			.id = (*rail)->name,
			.label = (*rail)->name,
			.within = separate ? self->meter.bus : NULL,
			.scope = SCOPE_BOARD,
			.measures = (*rail)->source,
			.method = (*rail)->method,
		};

		meter_add_channel(&self->meter, &channel);
		self->rail_names[(*rail)->index] = pool_strdup(&self->meter.pool, (*rail)->name);
	}
	self->has_times = info->has_times;
	self->stamp_step_ns = info->has_times ? info->resolution_ns : 0;
}

static struct meter *exec_open(const struct named_meter *named, char **problem)
{
	static const struct meter_ops ops = { .done = exec_done, .idle = exec_idle };
	static const struct buffer_ops buffer_ops = { exec_start, exec_fetch, NULL, exec_stop };
	struct exec *self = named_meter_new(named, sizeof(*self), &ops, NULL);
	struct meter *meter = &self->meter;
	double timeout_s = named_meter_amount(named, "timeout");

	set_log_options(&self->options, named);
	self->options.formats = self->formats = log_formats_load(self->options.format);
	self->timeout_ns = isnan(timeout_s) ? 0 : llround(timeout_s * 1e9);
	self->log = (struct program_log){
		.line = meter_strdup(meter, named->target),
		.options = &self->options,
		.terminal = named_meter_switch(named, "terminal", true),
	};
	*problem = self->formats ? find_rails(self) : xstrdup("its format cannot be read");
	if (*problem || !self->log.info) {
		meter_free(meter);
		return NULL;
	}
	add_channels(self, named_meter_switch(named, "separate", false));
	self->still_runs_from_search = true;
	meter->buffer = buffer_new(sizeof(struct buffer), &buffer_ops, meter);
	meter->buffer->silence_hint = PROGRAM_FLUSH_HINT;
	return meter;
}

static const char *check_log_option(const char *key, const char *text)
{
	struct log_options options = {};
	const char *problem = set_log_option(&options, key, text);

	log_options_done(&options);
	return problem;
}

static const char *check_keys(const struct named_meter *named)
{
	struct log_options options = {};
	const char *problem = set_log_options(&options, named);
	struct log_formats *formats = problem ? NULL : log_formats_load(options.format);

	if (!problem && !formats)
		problem = "its format cannot be read";
	log_formats_free(formats);
	log_options_done(&options);
	return problem;
}

#define ONCE .check = check_log_option
#define REPEATABLE .check = check_log_option, .max_count = MAX_RAILS

static const struct meter_key keys[] = {
	{ "power", "COLUMN",
	  "A column with a rail's power. Up to skip, the keys are import's flags", REPEATABLE },
	{ "current", "COLUMN", "A column with a rail's current", REPEATABLE },
	{ "energy", "COLUMN", "A column with a running total of energy", REPEATABLE },
	{ "energy_per_row", "COLUMN", "A column with the energy since the row before", REPEATABLE },
	{ "charge", "COLUMN", "A column with a running total of charge", REPEATABLE },
	{ "voltage", "COLUMN", "The voltage column, or a fixed voltage such as 3.3V", REPEATABLE },
	{ "shunt", "OHMS", "The current columns hold the volts across this resistance", ONCE },
	{ "time", "COLUMN", "A column with the time, or a part of it", REPEATABLE },
	{ "duration", "COLUMN", "The column with the time over which each row is a mean", ONCE },
	{ "ignore", "COLUMN", "A column that must not be used", REPEATABLE },
	{ "error_code", "NUMBER", "A reading that means an error", REPEATABLE },
	{ "split", "COLUMN", "Make a rail of each value in this column", ONCE },
	{ "rows", "COLUMN=VALUE", "Read only the rows that have this value", ONCE },
	{ "format", "NAME", "A known tool's name, a file that describes the format, or none",
	  ONCE },
	{ "delimiter", "CHARACTER", "The character between the columns", ONCE },
	{ "decimal", "point|comma", "The decimal mark", ONCE },
	{ "dates", "dmy|mdy", "The order of day and month", ONCE },
	{ "skip", "LINES", "Skip this many lines at the start", ONCE },
	{ "separate", "yes|no", "The rails do not overlap, so a total may add them",
	  .check = named_meter_check_switch },
	{ "terminal", "yes|no",
	  "The command prints to a pseudo-terminal, so that it holds no lines back (default: yes)",
	  .check = named_meter_check_switch },
	{ "timeout", "DURATION",
	  "The longest wait for a row, from 100ms to 1h (default: 15s for the first)",
	  QUANTITY_TIME, 0.1, 3600 },
	{},
};

static const struct meter_kind kind = {
	.name = "exec",
	.placeholder = "COMMAND",
	.help = "A shell line that keeps printing a log which 'railtrace import' could read",
	.keys = keys,
	.takes_whole_line = true,
	.check = check_keys,
	.open = exec_open,
};

const struct backend exec_backend = { .kind = &kind };
