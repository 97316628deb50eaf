// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/meter_session.h"

#include <math.h>
#include <string.h>

#include "agent/energy/gap.h"
#include "base/clock.h"
#include "hal/settings.h"
#include "hal/undo_file.h"

#define UNDO_LOCK_TIMEOUT_NS (2 * NS_PER_S)
#define UNDO_LOCK_POLL_US 5000
/* Chips support only certain values, so a setting within 15% of the request gets no warning. */
#define SETTING_TOLERANCE 0.15
/* A meter that cannot be polled is tried again sooner, since its rails have nothing meanwhile. */
#define RECONNECT_BACKOFF ((struct backoff){ 250 * NS_PER_MS, 10 * NS_PER_S, 50 })
/* A connection that lasted this long resets that back-off. */
#define LASTING_NS (5 * NS_PER_S)
#define POLLED ", so it is polled instead"
#define NEEDS_PERMISSION "run as root (sudo), or give this user permission to set it"

#define warn(session, ...) warnings_add(&(session)->warnings, __VA_ARGS__)

struct meter_session *meter_session_new(struct meter *meter)
{
	if (!meter->buffer && !meter->settings.averaging && !meter->settings.conversions[0])
		return NULL;

	struct meter_session *session = xcalloc(1, sizeof(*session));

	session->meter = meter;
	session->backoff = (struct backoff){ .first_ns = NS_PER_S, .max_ns = 30 * NS_PER_S };
	if (!meter_can_be_polled(meter))
		session->backoff = RECONNECT_BACKOFF;
	if (meter->buffer && buffer_has_inputs(meter->buffer))
		session->events.edges = xcalloc(MAX_INPUT_EDGES, sizeof(struct input_edge));
	undo_log_init(&session->undo, meter);
	/* Run a step at once, to restore any settings that a killed process left changed. */
	session->dirty = session->incomplete = true;
	return session;
}

void meter_session_free(struct meter_session *session)
{
	if (!session)
		return;
	warnings_done(&session->warnings);
	meter_events_done(&session->events);
	free(session);
}

bool meter_request_equal(const struct meter_request *a, const struct meter_request *b)
{
	return a->sampled == b->sampled && a->buffered == b->buffered &&
	       a->volts_amps == b->volts_amps && a->closing == b->closing &&
	       a->tuning.averaging == b->tuning.averaging &&
	       a->tuning.conversion_s == b->tuning.conversion_s &&
	       strcmp(a->tuning.trigger, b->tuning.trigger) == 0;
}

void meter_session_warn_of_unrestored(const struct meter_session *session,
				      struct warnings *warnings)
{
	int error = session->undo.error;

	FOR_EACH_PENDING(entry, &session->undo)
	warnings_add(warnings,
		     "%s: could not put %s back; set it to '%s', or leave that to the next run",
		     error && error != -METER_GONE ? strerror(-error) : "it does not answer",
		     entry->name, entry->before);
}

static void retry_later(struct meter_session *session)
{
	session->retry_ns = now_ns() + backoff_next(&session->backoff);
}

static void warn_buffer_unusable(struct meter_session *session, int error)
{
	/* An entry without text produces no warning. */
	static const struct {
		int error;
		const char *text;
	} reasons[] = {
		{ METER_GONE },
		{ BUFFER_TOO_SLOW },
		{ UNDO_LOCKED,
		  "its buffer is busy" POLLED "; end the other railtrace that uses it" },
		{ EBUSY, "its buffer is busy" POLLED "; end the program that uses it, or if there "
			 "is none, write 0 to its buffer/enable" },
		{ BUFFER_MAY_BE_BUSY, "iiod cannot tell whether its buffer is busy" POLLED
				      "; to capture, run railtrace on that machine" },
		{ BUFFER_PADDING_DIFFERS, "iiod and libiio disagree on the size of its scans" POLLED
					  "; use the same version of libiio on both machines" },
		{ BUFFER_NEEDS_TRIGGER, "its buffer needs a trigger" POLLED
					"; name one with 'trigger' in its [rail] section" },
		{ BUFFER_UNKNOWN_TRIGGER,
		  "it has no trigger '%s'" POLLED "; iio_info lists the triggers" },
		{ BUFFER_NO_TIMING, "its scans have neither stamps nor a known rate" POLLED },
	};

	FOR_EACH(reason, reasons, COUNT_OF(reasons)) {
		if (reason->error != -error)
			continue;
		if (reason->text)
			warn(session, reason->text, session->applied.tuning.trigger);
		return;
	}
	warn(session, "its buffer cannot be used" POLLED ": %s; %s", strerror(-error),
	     error == -EACCES ? NEEDS_PERMISSION : "--no-buffers avoids the attempt");
}

static void warn_with_backend_message(struct meter_session *session)
{
	char *message = session->meter->buffer->message;

	if (*message)
		warn(session, "%s", message);
	*message = '\0';
}

static void warn_of_silence(struct meter_session *session)
{
	const char *hint = session->meter->buffer->silence_hint;

	warn(session, "it has gone silent%s%s", hint ? "; " : "", hint ?: "");
}

/* Warns of the error and schedules a retry, for a meter that cannot be polled. */
static void reconnect_later(struct meter_session *session, int error)
{
	if (*session->meter->buffer->message)
		warn_with_backend_message(session);
	else if (error == -ETIMEDOUT)
		warn_of_silence(session);
	else
		warn(session, "it cannot be read: %s", strerror(-error));
	session->failure = error;
	retry_later(session);
}

static int start_capture(struct meter_session *session)
{
	const char *trigger = session->applied.tuning.trigger;
	struct buffer_request request = { *trigger ? trigger : NULL, session->applied.volts_amps };
	int error =
		capture_start(&session->capture, session->meter->buffer, &request, &session->undo);

	session->is_delivering = false;
	if (error && !meter_can_be_polled(session->meter)) {
		reconnect_later(session, error);
		return error;
	}
	warn_with_backend_message(session);
	if (error && session->has_delivered && error != -METER_GONE)
		retry_later(session);
	if (error)
		warn_buffer_unusable(session, error);
	return error;
}

/* Restarts only a capture that delivered scans. Retrying any other would just add more gaps. */
static void restart_capture(struct meter_session *session, int error)
{
	const char *what = error == -ETIMEDOUT	       ? "went silent"
			   : error == -BUFFER_OUTPACED ? "fell behind, as its link became slower"
						       : "failed";

	bool lasted =
		session->is_delivering &&
		session->capture.delivered_ns - session->meter->buffer->run.opened_ns > LASTING_NS;

	capture_stop(&session->capture, &session->undo);
	session->failure = error;
	if (!meter_can_be_polled(session->meter)) {
		if (lasted)
			backoff_reset(&session->backoff);
		reconnect_later(session, error);
	} else if (session->is_delivering) {
		backoff_reset(&session->backoff);
		error = start_capture(session);
		if (error == -METER_GONE)
			session->failure = error;
		else if (!error)
			warn(session, "its capture %s, and was restarted", what);
	} else if (error != -METER_GONE) {
		warn(session, "its capture %s before any scan" POLLED, what);
		if (session->has_delivered)
			retry_later(session);
	}
}

static void fetch_scans(struct meter_session *session)
{
	const struct scan_timing *timing = &session->capture.timing;

	session->fetch_error = capture_fetch(&session->capture);
	if (session->fetch_error)
		return;
	if (!session->capture.error)
		warn_with_backend_message(session);
	if (session->capture.has_paused)
		warn_of_silence(session);
	if (capture_has_rows(&session->capture) &&
	    memchr(session->capture.gaps, GAP_CLOCK_STEP, session->capture.ready))
		warn(session,
		     "its times jump, or do not keep pace with this machine's clock; check "
		     "their unit, or give their column as ignore= to use the time of arrival");
	session->has_delivered = session->is_delivering = true;
	if (session->warned_of_scan_timing || !scan_timing_period_if_too_slow_ns(timing))
		return;
	session->warned_of_scan_timing = true;
	warn(session,
	     "it converts every %.3g ms, but its scans keep coming up to %.3g ms apart, and the "
	     "power between them is interpolated; raise 'averaging' until its bus keeps up",
	     (double)timing->nominal_ns / 1e6,
	     (double)scan_timing_period_if_too_slow_ns(timing) / 1e6);
}

/* Changes one setting. If the undo log is not locked by us, `set` only reads the current value. */
static void change_setting(struct meter_session *session, const char *key, double wanted,
			   int (*set)(const struct meter *meter, struct undo_log *undo,
				      double *value))
{
	double got = wanted;
	int error = wanted ? set(session->meter, &session->undo, &got) : 0;

	if (error == -UNDO_LOCKED)
		warn(session,
		     "%s cannot be set to %g: another railtrace process holds this meter's "
		     "settings, and has it at %g for now; end that one first, or remove '%s' from "
		     "the configuration",
		     key, wanted, got, key);
	else if (error && error != -METER_GONE)
		warn(session, "%s cannot be set to %g, and stays %g: %s; %s", key, wanted, got,
		     strerror(-error),
		     error == -EACCES || error == -EPERM ? NEEDS_PERMISSION
		     : error == -EBUSY ? "end the other program that captures from it"
				       : "see the driver's documentation for what it takes");
	else if (!error && fabs(got - wanted) > SETTING_TOLERANCE * wanted)
		warn(session, "%s is %g, the chip's nearest to %g", key, got, wanted);
}

/*
 * After a reconnect, the meter's old meter_session may still hold the undo log's lock. A capture
 * has its own thread, so it can wait for the lock without delaying other meters.
 */
static int open_undo_log(struct meter_session *session)
{
	int64_t deadline_ns = now_ns() + (session->applied.buffered ? UNDO_LOCK_TIMEOUT_NS : 0);
	int error;

	while ((error = undo_log_open(&session->undo)) == -UNDO_LOCKED_BY_US &&
	       now_ns() < deadline_ns)
		usleep(UNDO_LOCK_POLL_US);
	return error;
}

/* Returns whether every setting has its original value again. */
static bool restore_settings(struct meter_session *session)
{
	bool inherited = false;

	FOR_EACH_PENDING(entry, &session->undo)
	inherited |= entry->writer != getpid();

	int writes = undo_log_restore(&session->undo);

	session->restored = inherited && writes > 0;
	if (writes < 0 && !session->backoff.delay_ns && !session->applied.closing)
		meter_session_warn_of_unrestored(session, &session->warnings);
	return writes >= 0;
}

/* Restores the original settings, then applies the request on top of them. */
static void apply_request(struct meter_session *session)
{
	const struct meter_request *request = &session->applied;
	const struct tuning *tuning = &request->tuning;
	bool tunes = tuning->averaging || tuning->conversion_s, writes = tunes || request->buffered;
	struct buffer *buffer = session->meter->buffer;

	if (buffer && buffer->ops->release && !request->buffered)
		buffer->ops->release(buffer);
	capture_stop(&session->capture, &session->undo);
	session->has_delivered = session->warned_of_scan_timing = false;

	int error = writes || undo_file_exists(&session->undo) ? open_undo_log(session) : 0;
	bool had_changes = session->undo.count, restored = restore_settings(session);

	session->incomplete = error == -UNDO_LOCKED_BY_US || (!restored && !writes);
	if (request->closing || (restored && !writes))
		undo_log_close(&session->undo);
	if (session->incomplete) {
		retry_later(session);
		return;
	}
	change_setting(session, "averaging", tuning->averaging, settings_set_averaging);
	change_setting(session, "conversion_time", tuning->conversion_s, settings_set_conversion);
	if (request->sampled && (tunes || had_changes))
		session->update_ns = settings_update_ns(session->meter);
	if (request->buffered && error)
		warn_buffer_unusable(session, error);
	else if (request->buffered)
		start_capture(session);
	if (session->undo.count && session->undo.save_error)
		warn(session,
		     "its original settings cannot be saved, so SIGKILL would leave them changed: "
		     "%s; set RAILTRACE_UNDO_DIR to a folder that can be written",
		     strerror(-session->undo.save_error));
}

bool meter_session_next_step_is_fetch(const struct meter_session *session)
{
	return meter_request_equal(&session->request, &session->applied) &&
	       session->capture.buffer && !session->fetch_error;
}

void meter_session_step(struct meter_session *session, const struct meter_request *request)
{
	int fetch_error = session->fetch_error;
	bool is_new = !meter_request_equal(request, &session->applied);

	session->failure = session->fetch_error = 0;
	session->retry_ns = session->update_ns = 0;
	session->restored = false;
	warnings_done(&session->warnings);
	session->applied = *request;
	if (is_new)
		backoff_reset(&session->backoff);
	if (is_new || session->incomplete || !request->buffered)
		apply_request(session);
	else if (fetch_error)
		restart_capture(session, fetch_error);
	else if (session->capture.buffer)
		fetch_scans(session);
	else if (session->has_delivered || !meter_can_be_polled(session->meter))
		start_capture(session);
}
