// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/session.h"

#include <sys/param.h>

#include "agent/daemon/session_options.h"
#include "agent/record/rail_rules.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"

/* How often to send a partly filled chunk: rarely, since it takes its full size in traced. */
#define COMMIT_NS (3 * NS_PER_S)

/* Block sizes that fill one chunk, if a 32 KiB page is divided into seven or four chunks. */
#define SMALL_BLOCK 4672
#define MEDIUM_BLOCK 8180

struct session {
	struct recorder *recorder;
	struct stream *stream;
};

/* Returns false if the session does not ask for power rails. */
static bool read_session_options(const struct context *context, const Pf__DataSourceConfig *config,
				 struct session_options *options)
{
	const Pf__AndroidPowerConfig *android = config->android_power_config;

	if (text_equal(config->name, ANDROID_POWER_NAME)) {
		if (!android || !android->collect_power_rails)
			return false;
		if (android->battery_poll_ms)
			options->rate_hz = MAX(1000.0 / android->battery_poll_ms, MIN_RATE_HZ);
	}
	session_options_parse(options, config->legacy_config ?: "");
	session_options_check(options, context);
	return true;
}

/*
 * traced drops a chunk that is larger than the session's buffer, and does not report that buffer's
 * size. So use small blocks where they are cheap: each block repeats the rails' names and wakes
 * traced.
 */
static size_t choose_block_size(const struct context *context, const struct stream_setup *setup)
{
	size_t rails = 0;
	double samples_hz = 0;

	FOR_EACH(rail, context->rails.all, context->rails.count) {
		if (!(*rail)->selected || !rail_is_chosen(*rail, setup->rails))
			continue;
		rails++;
		samples_hz +=
			1e9 / (double)rail_period_ns(*rail, setup->rate_hz, setup->default_hz);
	}
	if (!rails || rails > 16 || samples_hz > 1600)
		return SIZE_MAX;
	return rails <= 4 && samples_hz <= 400 ? SMALL_BLOCK : MEDIUM_BLOCK;
}

static void *start_session(void *data, const Pf__DataSourceConfig *config, struct sink *sink)
{
	const struct session_setup *shared = data;
	struct session_options options = {};

	if (recorder_stream_count(shared->recorder) >= MAX_STREAMS) {
		log_warning("a session gets no rails: the limit of %d streams is reached",
			    MAX_STREAMS);
		return NULL;
	}
	if (!read_session_options(shared->context, config, &options))
		return NULL;

	struct session *session = xcalloc(1, sizeof(*session));
	struct stream_setup setup =
		session_options_to_stream_setup(&options, shared->context, shared->rate_hz);

	setup.sink = sink;
	setup.commit_ns = COMMIT_NS;
	setup.has_begun = true;
	sink->block_size = MIN(sink->block_size, choose_block_size(shared->context, &setup));
	if (sink->block_size > MEDIUM_BLOCK)
		log_info("a session at this rate needs size_kb of 64 or more, as traced drops a "
			 "chunk that is larger than the buffer");
	/* udev events may not arrive even if libudev works, for example in a container. */
	recorder_search(shared->recorder);
	session->recorder = shared->recorder;
	session->stream = stream_new(&setup);
	recorder_start(session->recorder, session->stream);
	if (!session->stream->rail_count)
		session_options_warn(&options,
				     xstrdup("there is no rail to record; see 'railtrace list'"));
	FOR_EACH(warning, options.warnings.all, options.warnings.count) {
		log_warning("session: %s", *warning);
		stream_add_warning(session->stream, *warning);
	}
	log_info("a session began, with %zu of the rails", session->stream->rail_count);
	session_options_done(&options);
	return session;
}

static void flush_session(void *data)
{
	struct session *session = data;

	recorder_flush(session->recorder, session->stream);
}

static void rewrite_rail_descriptions(void *data)
{
	stream_write_descriptions(((struct session *)data)->stream);
}

static void stop_session(void *data)
{
	struct session *session = data;
	int error = recorder_stop(session->recorder, session->stream);
	uint64_t dropped = stream_loss(session->stream).dropped_samples;

	if (dropped || error == -ENOBUFS)
		log_warning(
			"a session ended, and lost %llu samples%s because traced did not keep up",
			(unsigned long long)dropped,
			error == -ENOBUFS ? " and its last block" : "");
	else
		log_info("a session ended");
	stream_free(session->stream);
	free(session);
}

static void warn_of_early_stop(void *data)
{
	stream_add_warning(((struct session *)data)->stream,
			   "the daemon stopped before the session ended, so its energy covers only "
			   "part of the session");
}

const struct producer_handler session_handler = { start_session, flush_session,
						  rewrite_rail_descriptions, stop_session,
						  warn_of_early_stop };
