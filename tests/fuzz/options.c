// SPDX-License-Identifier: Apache-2.0
/* The input is a session's legacy_config, and each of its lines is a value for every flag. */
#include <fnmatch.h>
#include <math.h>
#include <sched.h>
#include <strings.h>

#include "agent/cli/analysis/merge_options.h"
#include "agent/config/patterns.h"
#include "agent/config/value.h"
#include "agent/daemon/session_options.h"
#include "agent/record/rail_rules.h"
#include "base/clock.h"
#include "hal/limits.h"
#include "proto/traced/address.h"
#include "tests/fuzz/fuzz.h"

static const struct context *simulated_board(void)
{
	static const struct sources sources = { .simulated = true };
	static struct context context;

	if (!context.config)
		CHECK(context_load(&context, &sources, "/dev/null", NULL) == 0);
	return &context;
}

static void check_session(const char *text)
{
	const struct context *context = simulated_board();
	struct session_options options = {};

	session_options_parse(&options, text);
	session_options_check(&options, context);

	struct stream_setup setup = session_options_to_stream_setup(&options, context, 0);

	check_rate(setup.rate_hz);
	CHECK(setup.rate_hz <= context->config->max_rate_hz);
	CHECK(options.warnings.count <= SESSION_MAX_WARNINGS);
	/* They go into the trace, whose strings must be UTF-8. */
	FOR_EACH(warning, options.warnings.all, options.warnings.count)
		CHECK(**warning && mbstowcs(NULL, *warning, 0) != (size_t)-1);
	FOR_EACH(rail, context->rails.all, context->rails.count)
		CHECK(rail_is_chosen(*rail, setup.rails) || setup.rails);
	session_options_done(&options);
}

/* A value is in range, or it is refused and leaves the old one. */
static void check_values(const char *text)
{
	static const struct {
		value_parser *parse;
		double least, most;
	} reals[] = {
		{ value_rate, MIN_RATE_HZ, MAX_RATE_HZ },
		{ value_watts, -1e6, 1e6 },
		{ value_positive_watts, 0x1p-1074, 1e6 },
		{ value_gain, -1e9, 1e9 },
		{ value_percent, 0, 1e6 },
		{ value_shunt, 1e-6, 1e5 },
		{ value_averaging, 1, 10000 },
		{ value_conversion_time, 1e-6, 10 },
		{ value_scan_rate, 10, MAX_SIM_SCAN_HZ },
	}, wholes[] = {
		{ value_duration, NS_PER_MS, 1e18 },
		{ value_long_duration, NS_PER_S, 1e18 },
		{ value_offset, 0, 1e18 },
		{ value_size, 1, 1e18 },
		{ value_flight_size, 0, MAX_FLIGHT_BYTES },
		{ value_count, 1, 10000 },
	};
	AUTO_FREE char *name = NULL;
	char trigger[SETTING_TEXT_MAX] = "";
	struct address address;
	int cpu = -1;

	FOR_EACH(kind, reals, COUNT_OF(reals)) {
		double value = NAN;

		if (kind->parse(text, &value))
			CHECK(isnan(value));
		else
			CHECK(value >= kind->least && value <= kind->most);
	}
	FOR_EACH(kind, wholes, COUNT_OF(wholes)) {
		int64_t value = -1;

		if (kind->parse(text, &value))
			CHECK(value == -1);
		else
			CHECK((double)value >= kind->least && (double)value <= kind->most);
	}
	if (value_cpu(text, &cpu))
		CHECK(cpu == -1);
	else
		CHECK(cpu >= 0 && cpu < CPU_SETSIZE);
	if (value_trigger(text, trigger))
		CHECK(!*trigger);
	else
		CHECK(strcmp(trigger, text) == 0);
	if (!value_name(text, &name))
		check_name(name);
	if (address_parse(text, &address) == 0)
		CHECK(address.length > sizeof(sa_family_t) &&
		      address.length <= sizeof(address.storage));
}

static bool is_within(int64_t ns, int64_t least_ns, int64_t most_ns)
{
	return ns >= least_ns && ns <= most_ns;
}

static void check_merge_flag(const struct flag *flag, const char *text)
{
	const int64_t far_ns = INT64_C(1) << 61;
	const struct alignment_request *request = &pending_merge_options.request;
	bool refused = flag->parse(text, flag->value);

	CHECK(!refused || !(request->offset_ns || request->max_error_ns || request->wall_error_ns ||
			    request->max_drift));
	CHECK(is_within(request->offset_ns, -far_ns, far_ns));
	CHECK(is_within(request->max_error_ns, 0, MAX_DURATION_NS));
	CHECK(is_within(request->wall_error_ns, 0, MAX_DURATION_NS));
	CHECK(request->max_drift >= 0 && request->max_drift <= 0.1);
	FOR_EACH(point, request->points, refused ? 0 : request->point_count) {
		CHECK(is_within(point->ticks, -far_ns, far_ns));
		CHECK(is_within(point->earliest_ns, -far_ns, point->latest_ns));
		CHECK(point->latest_ns <= far_ns);
	}
	free(request->marks);
	free(request->points);
	pending_merge_options = (struct merge_options){};
}

/* Our short cut changes no answer of the C library's. */
static void check_pattern(const char *pattern, const char *name)
{
	CHECK(pattern_matches_any(pattern, &name, 1) ==
	      (strcasecmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);

	check_session(text);
	for (char *rest = text, *before = ""; rest;) {
		char *line = strsep(&rest, "\n");

		check_values(line);
		for (const struct flag *flag = merge_flags.flags; flag->name; flag++)
			check_merge_flag(flag, line);
		check_pattern(before, line);
		before = line;
	}
	return 0;
}
