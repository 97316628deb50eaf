// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/session_options.h"

#include <string.h>
#include <sys/param.h>

#include "agent/config/setting.h"
#include "agent/record/rail_rules.h"
#include "base/text.h"
#include "hal/limits.h"

#define MAX_OPTIONS_BYTES 8192

static const struct setting settings[] = {
	{ "rate", value_rate, offsetof(struct session_options, rate_hz) },
	{ "rails", value_patterns, offsetof(struct session_options, rails) },
	{},
};

void session_options_done(struct session_options *options)
{
	warnings_done(&options->warnings);
	free(options->rails);
}

void session_options_warn(struct session_options *options, char *message)
{
	options->warnings.limit = SESSION_MAX_WARNINGS;
	warnings_add_and_free(&options->warnings, message);
}

void session_options_set(struct session_options *options, const char *key, const char *value)
{
	if (strlen(value) > MAX_OPTIONS_BYTES)
		session_options_warn(options,
				     xasprintf("an option has %d bytes at most; use patterns",
					       MAX_OPTIONS_BYTES));
	else
		session_options_warn(options, setting_apply(settings, options, key, value));
}

void session_options_parse(struct session_options *options, const char *text)
{
	if (strlen(text) > MAX_OPTIONS_BYTES) {
		session_options_warn(options,
				     xasprintf("options of over %d bytes are ignored; use patterns",
					       MAX_OPTIONS_BYTES));
		return;
	}

	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy; rest;) {
		char *value = text_trim(strsep(&rest, "\r\n"));
		char *key = text_trim(strsep(&value, "="));
		AUTO_FREE char *quoted = text_to_valid_utf8(key, MAX_QUOTED_BYTES);

		if (value)
			session_options_set(options, key + strspn(key, "-"), text_trim(value));
		else if (*key)
			session_options_warn(
				options,
				xasprintf("bad option '%s': write key=value, one a line", quoted));
	}
}

void session_options_check(struct session_options *options, const struct context *context)
{
	double cap_hz = context->config->max_rate_hz;

	if (options->rate_hz > cap_hz) {
		session_options_warn(options, xasprintf("rate %g Hz is over the daemon's cap of %g "
							"Hz; raise max_rate in its configuration",
							options->rate_hz, cap_hz));
		options->rate_hz = cap_hz;
	}
	session_options_warn(options, rails_check_patterns(&context->rails, options->rails));
}

struct stream_setup session_options_to_stream_setup(const struct session_options *options,
						    const struct context *context, double rate_hz)
{
	return (struct stream_setup){
		.rails = options->rails,
		.rate_hz = options->rate_hz ?: rate_hz,
		.default_hz = MIN(DEFAULT_RATE_HZ, context->config->max_rate_hz),
		.max_scan_hz = context->config->max_rate_hz,
	};
}
