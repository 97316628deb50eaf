// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/meter_options.h"

#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/thread.h"

enum {
	KEY_RATE = 0x100,
	KEY_RAILS,
	KEY_CONFIG,
	KEY_SYSFS,
	KEY_SIM,
	KEY_IIO_URI,
	KEY_LOCAL,
	KEY_SIM_BUFFER,
	KEY_NO_BUFFERS,
	KEY_JITTER,
	KEY_VOLTS_AMPS,
	KEY_REALTIME,
	KEY_CPU,
};

static const struct argp_option flags[] = {
	{ "rate", KEY_RATE, "HZ", 0,
	  "Take this many samples a second (default: 100, or fewer from a slow meter, or every "
	  "scan of a buffer)" },
	{ "rails", KEY_RAILS, "GLOB[,GLOB...]", 0, "Use only these rails; !GLOB leaves some out" },
	{ "config", KEY_CONFIG, "FILE", 0, "Read this file in place of " RAILTRACE_CONFIG_PATH },
	{ "sysfs", KEY_SYSFS, "DIR", 0, "Look for meters in this tree in place of /sys" },
	{ "sim", KEY_SIM, NULL, 0, "Use a simulated board in place of this machine's meters" },
	{ "iio-uri", KEY_IIO_URI, "URI", 0,
	  "Use the meters behind an iiod, such as ip:HOST, in place of this machine's" },
	{ "local", KEY_LOCAL, NULL, 0, "With --iio-uri, use this machine's meters too" },
	{ "sim-buffer", KEY_SIM_BUFFER, "HZ", 0,
	  "Use a simulated meter that delivers scans at this rate, up to 2MHz" },
	{ "no-buffers", KEY_NO_BUFFERS, NULL, 0, "Poll even those meters that have an IIO buffer" },
	{ "jitter", KEY_JITTER, NULL, 0,
	  "Read at a random moment of each period, so that a periodic load cannot alias" },
	{ "volts-amps", KEY_VOLTS_AMPS, NULL, 0,
	  "Record each rail's voltage and current too, as counter tracks" },
	{ "realtime", KEY_REALTIME, NULL, 0,
	  "Sample at real-time priority, to be on time under load" },
	{ "cpu", KEY_CPU, "N", 0,
	  "Run on this CPU alone; a command that is started still has them all" },
	{},
};

static struct meter_options options = { .sampling = DEFAULT_SAMPLING };

const struct meter_options *meter_options(void)
{
	return &options;
}

void meter_options_use_sysfs(const char *root)
{
	options.sources.sysfs = root;
}

void option_parse(struct argp_state *state, const char *flag, value_parser *parse, const char *text,
		  void *value)
{
	const char *problem = parse(text, value);

	if (!problem)
		return;

	AUTO_FREE char *safe = text_for_terminal(text);

	argp_error(state, "bad %s '%s': %s", flag, safe, problem);
}

static const char *value_directory(const char *text, void *value)
{
	struct stat status;

	if (stat(text, &status) < 0)
		return strerror(errno);
	if (!S_ISDIR(status.st_mode))
		return "name a folder that is laid out like /sys";
	*(const char **)value = text;
	return NULL;
}

static void add_uri(struct argp_state *state, const char *uri)
{
	struct sources *sources = &options.sources;

	/* To libiio, "ip:" alone means whichever board answers first. */
	if (!strchr(uri, ':') || text_equal(uri, "ip:"))
		argp_error(state, "--iio-uri needs a kind and a place, such as ip:192.0.2.7");
	FOR_EACH(known, sources->iio_uris, sources->iio_uri_count)
		if (text_equal(*known, uri))
			return;
	APPEND(sources->iio_uris, sources->iio_uri_count) = uri;
}

static void settle_sources(struct argp_state *state)
{
	struct sources *sources = &options.sources;
	bool simulated = sources->simulated || sources->sim_buffer_hz;

	if (simulated && (sources->sysfs || sources->iio_uri_count || options.local))
		argp_error(
			state,
			"--sim stands in for all real meters; drop --sysfs, --iio-uri and --local");
	if (sources->iio_uri_count && sources->sysfs && !options.local)
		argp_error(
			state,
			"--iio-uri stands in for the meters in --sysfs; add --local to use both");
	if (!sources->sysfs && !simulated && (options.local || !sources->iio_uri_count))
		sources->sysfs = "/sys";
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	switch (key) {
	case KEY_RATE:
		option_parse(state, "--rate", value_rate, text, &options.rate_hz);
		return 0;
	case KEY_RAILS: {
		AUTO_FREE char *earlier = options.rails;

		options.rails = NULL;
		option_parse(state, "--rails", value_patterns, text, &options.rails);
		if (earlier) {
			free(options.rails);
			options.rails = xasprintf("%s,%s", earlier, text);
		}
		return 0;
	}
	case KEY_CONFIG:
		options.config_path = text;
		return 0;
	case KEY_SYSFS:
		option_parse(state, "--sysfs", value_directory, text, &options.sources.sysfs);
		return 0;
	case KEY_SIM:
		options.sources.simulated = true;
		return 0;
	case KEY_IIO_URI:
		add_uri(state, text);
		return 0;
	case KEY_LOCAL:
		options.local = true;
		return 0;
	case KEY_SIM_BUFFER:
		option_parse(state, "--sim-buffer", value_scan_rate, text,
			     &options.sources.sim_buffer_hz);
		return 0;
	case KEY_NO_BUFFERS:
		options.sampling.buffers = false;
		return 0;
	case KEY_JITTER:
		options.sampling.jitter = true;
		return 0;
	case KEY_VOLTS_AMPS:
		options.sampling.volts_amps = true;
		return 0;
	case KEY_REALTIME:
		options.sampling.realtime = true;
		return 0;
	case KEY_CPU:
		option_parse(state, "--cpu", value_cpu, text, &options.sampling.cpu);
		return 0;
	case ARGP_KEY_END:
		settle_sources(state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = { flags, parse_flag };

const struct argp_child meter_options_children[] = { { &parser, 0, "Meters:" }, {} };

static int take_place(const struct sampling *sampling)
{
	int error = sampling->realtime ? thread_check_realtime() : 0;

	if (error) {
		log_error("cannot sample at real-time priority: %s; run as root, or allow it with "
			  "'ulimit -r 49' or a service's LimitRTPRIO=49",
			  strerror(-error));
		return error;
	}
	error = sampling->cpu == ANY_CPU ? 0 : process_pin(sampling->cpu);
	if (error)
		log_error("cannot run on CPU %d: %s", sampling->cpu,
			  error == -EINVAL
				  ? "it is not there, or not ours to use; 'lscpu' lists them"
				  : strerror(-error));
	return error;
}

int meter_options_context(struct context *context, bool strict)
{
	int error = context_load(context, &options.sources, options.config_path, options.rails);

	if (error)
		return error;
	context_overrule(context, &options.sampling);
	error = take_place(&context->config->sampling);

	if (error || !context->rule_problem)
		return error;
	log_message(strict ? LOG_ERR : LOG_WARNING, "%s", context->rule_problem);
	return strict ? -EINVAL : 0;
}

bool meter_options_find_rails(struct context *context)
{
	if (meter_options_context(context, true) < 0)
		return false;
	context_warn_of_skipped(context, context->inventory->unreachable ? LOG_ERR : LOG_WARNING);
	if (context->inventory->unreachable)
		return false;
	if (!context->rails.count)
		log_error("no power rails found; 'railtrace list' says why, and --sim gives a "
			  "simulated board");
	else if (!context->served_count)
		log_error("no rail is chosen; 'railtrace list' shows their names");
	return context->served_count;
}
