// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/meter_options.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/thread.h"

struct meter_options meter_options = { .sampling = DEFAULT_SAMPLING };

static const char *parse_sysfs_root(const char *text, void *value)
{
	struct stat status;

	if (stat(text, &status) < 0)
		return strerror(errno);
	if (!S_ISDIR(status.st_mode))
		return "name a folder that is laid out like /sys";
	*(const char **)value = text;
	return NULL;
}

static const char *add_iio_uri(const char *uri, void *value)
{
	struct sources *sources = value;

	/* To libiio, "ip:" alone means whichever board answers first. */
	if (!strchr(uri, ':') || text_equal(uri, "ip:"))
		usage_error("--iio-uri needs a type and an address, such as ip:192.0.2.7");
	FOR_EACH(known, sources->iio_uris, sources->iio_uri_count)
		if (text_equal(*known, uri))
			return NULL;
	APPEND(sources->iio_uris, sources->iio_uri_count) = uri;
	return NULL;
}

static void exit_on_flag_problem(const char *flag, const char *text, char *problem)
{
	char message[1024];

	if (!problem)
		return;
	snprintf(message, sizeof(message), "%s", problem);
	free(problem);
	usage_error("%s %s: %s", flag, text, message);
}

static const char *add_meter(const char *text, void *value)
{
	struct sources *sources = value;

	if (text_equal(text, "help")) {
		meter_rule_print_help(stdout);
		exit(EXIT_SUCCESS);
	}
	if (sources->named_count == MAX_NAMED_METERS)
		usage_error("--meter may be given %d times at most", MAX_NAMED_METERS);
	APPEND(sources->named, sources->named_count) = (struct named_meter){};
	exit_on_flag_problem("--meter", text,
			     meter_rule_parse(&sources->named[sources->named_count - 1], text));
	return NULL;
}

static const char *add_meter_option(const char *text, void *value)
{
	struct sources *sources = value;
	const char *equals = strchr(text, '=');

	if (!sources->named_count || !equals)
		return "write it as KEY=VALUE, after the --meter that it is for";

	AUTO_FREE char *key = xasprintf("%.*s", (int)(equals - text), text);

	exit_on_flag_problem(
		"--meter-option", text,
		meter_rule_set(&sources->named[sources->named_count - 1], key, equals + 1));
	return NULL;
}

static const char *add_rail_patterns(const char *text, void *value)
{
	AUTO_FREE char *earlier = xstrdup(meter_options.rails);
	const char *problem = value_patterns(text, value);

	if (!problem && earlier) {
		free(meter_options.rails);
		meter_options.rails = xasprintf("%s,%s", earlier, text);
	}
	return problem;
}

static const char *set_false(const char *text, void *value)
{
	*(bool *)value = false;
	return NULL;
}

static const struct flag flags[] = {
	/* To complete a rail's name, the shells pass the options under this heading to `list`. */
	{ .help = "Meters:" },
	{ "config", 0, "FILE", flag_store_text, &meter_options.config_path,
	  "Read the configuration from FILE instead of " RAILTRACE_CONFIG_PATH },
	{ "sysfs", 0, "DIR", parse_sysfs_root, &meter_options.sources.sysfs,
	  "Look for meters in DIR instead of /sys" },
	{ "sim", 0, NULL, flag_set_true, &meter_options.sources.simulated,
	  "Use a simulated board instead of this machine's meters" },
	{ "sim-buffer", 0, "HZ", value_scan_rate, &meter_options.sources.sim_buffer_hz,
	  "Use a simulated buffered meter that samples at this rate, up to 2MHz" },
	{ "iio-uri", 0, "URI", add_iio_uri, &meter_options.sources,
	  "Use the meters of a remote IIO server (iiod), such as ip:HOST, instead of this "
	  "machine's" },
	{ "meter", 0, "KIND:TARGET", add_meter, &meter_options.sources,
	  "Use this instrument or program instead of this machine's meters: scpi:HOST[:PORT], "
	  "ppk2:DEVICE,volts=3V or exec:COMMAND; repeatable. '--meter help' lists the keys that "
	  "may "
	  "follow" },
	{ "meter-option", 0, "KEY=VALUE", add_meter_option, &meter_options.sources,
	  "Add a key to the --meter before it, as exec: needs" },
	{ "local", 0, NULL, flag_set_true, &meter_options.sources.local,
	  "With --iio-uri or --meter, use this machine's meters too" },
	{ .help = "Sampling:" },
	{ "rate", 0, "HZ", value_rate, &meter_options.rate_hz,
	  "Take this many samples a second (default: 100; fewer for a slow meter, and all samples "
	  "of a buffered meter)" },
	{ "rails", 0, "GLOB[,GLOB...]", add_rail_patterns, &meter_options.rails,
	  "Use only the rails that match; !GLOB excludes rails" },
	{ "no-buffers", 0, NULL, set_false, &meter_options.sampling.buffers,
	  "Poll every meter, even one that has an IIO buffer" },
	{ "jitter", 0, NULL, flag_set_true, &meter_options.sampling.jitter,
	  "Sample at a random time within each period, to avoid aliasing with a periodic load" },
	{ "volts-amps", 0, NULL, flag_set_true, &meter_options.sampling.volts_amps,
	  "Also record each rail's voltage and current, as counter tracks" },
	{ "realtime", 0, NULL, flag_set_true, &meter_options.sampling.realtime,
	  "Sample at real-time priority, to stay on time when the machine is busy" },
	{ "cpu", 0, "N", value_cpu, &meter_options.sampling.cpu,
	  "Pin railtrace to CPU N; a command that it starts is not pinned" },
	{},
};

static void check_and_complete_sources(void)
{
	struct sources *sources = &meter_options.sources;
	bool simulated = sources->simulated || sources->sim_buffer_hz;

	if (simulated && (sources->sysfs || sources->iio_uri_count || sources->local))
		usage_error(
			"--sim stands in for all real meters; drop --sysfs, --iio-uri and --local");
	if (sources->iio_uri_count && sources->sysfs && !sources->local)
		usage_error("--iio-uri replaces the meters in --sysfs; add --local to use both");
	if (sources->named_count && sources->sysfs && !sources->local)
		usage_error("--meter replaces the meters in --sysfs; add --local to use both");
	for (size_t i = 0; i < sources->named_count; i++)
		exit_on_flag_problem("--meter", sources->named[i].kind->name,
				     meter_rule_check(sources->named, i));
	/* --sysfs overrides a [meter] section, as any flag overrides the configuration. */
	sources->local |= sources->sysfs != NULL;
	if (!sources->sysfs && !simulated && (sources->local || !sources->iio_uri_count))
		sources->sysfs = "/sys";
}

const struct flag_group meter_flags = { flags, check_and_complete_sources };

static int set_up_scheduling(const struct sampling *sampling)
{
	int error = sampling->realtime ? thread_check_realtime() : 0;

	if (error) {
		log_error("cannot sample at real-time priority: %s; run as root, or allow it with "
			  "'ulimit -r 49' or a service's LimitRTPRIO=49",
			  strerror(-error));
		return error;
	}
	error = sampling->cpu == ANY_CPU ? 0 : process_pin_to_cpu(sampling->cpu);
	if (error)
		log_error("cannot run on CPU %d: %s", sampling->cpu,
			  error == -EINVAL ? "it is not there, or this process may not use it; "
					     "'lscpu' lists the CPUs"
					   : strerror(-error));
	return error;
}

int meter_options_context(struct context *context, bool strict)
{
	int error = context_load(context, &meter_options.sources, meter_options.config_path,
				 meter_options.rails);

	if (error)
		return error;
	context_override(context, &meter_options.sampling);
	error = set_up_scheduling(&context->config->sampling);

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
	else if (!context->selected_count)
		log_error("no rail is chosen; 'railtrace list' shows their names");
	return context->selected_count;
}
