// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/arrangement.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

#define MIN_PAUSE_NS NS_PER_S
#define MAX_PAUSE_NS (30 * NS_PER_S)
/* A chip's steps are not round numbers: 1 ms is as good as 1.1. */
#define CLOSE_ENOUGH 0.15
#define POLLED_INSTEAD "it is polled instead"

bool wish_equal(const struct wish *a, const struct wish *b)
{
	return a->buffered == b->buffered && a->levels == b->levels &&
	       a->tuning.averaging == b->tuning.averaging &&
	       a->tuning.conversion_s == b->tuning.conversion_s &&
	       strcmp(a->tuning.trigger, b->tuning.trigger) == 0;
}

PRINTF(2, 3) static void warn(struct arrangement *arrangement, const char *format, ...)
{
	struct warnings *warnings = &arrangement->warnings;
	va_list args;

	va_start(args, format);
	if (warnings->count < MAX_PENDING_WARNINGS)
		(void)vsnprintf(warnings->texts[warnings->count++], WARNING_MAX, format, args);
	va_end(args);
}

static const char *cure_for(int error)
{
	if (error == -EACCES || error == -EPERM)
		return "run as root (sudo), or give this user permission to set it";
	return error == -EBUSY ? "end the other program that captures from it"
			       : "see the driver's documentation for what it takes";
}

static void turn_dial(struct arrangement *arrangement, const char *key, double wanted,
		      int (*set)(const struct meter *meter, struct changes *changes, double *value))
{
	double got = wanted;
	int error = wanted ? set(arrangement->meter, &arrangement->changes, &got) : 0;

	if (error == -METER_GONE || (error == -EBUSY && arrangement->changes.buffer_is_ours))
		return;
	if (error)
		warn(arrangement, "%s cannot be set to %g, and stays %g: %s; %s", key, wanted, got,
		     strerror(-error), cure_for(error));
	else if (fabs(got - wanted) > CLOSE_ENOUGH * wanted)
		warn(arrangement, "%s is %g, the chip's nearest to %g", key, got, wanted);
}

static void tell_refusal(struct arrangement *arrangement, int error)
{
	switch (-error) {
	case METER_GONE:
	case BUFFER_TOO_SLOW:
		return;
	case EBUSY:
		warn(arrangement, "its buffer is busy, so " POLLED_INSTEAD "; end the program that "
				  "uses it, or if there is none, write 0 to its buffer/enable");
		return;
	case BUFFER_NEEDS_TRIGGER:
		warn(arrangement, "its buffer needs a trigger, so " POLLED_INSTEAD
				  "; name one with 'trigger' in its [rail] section");
		return;
	case BUFFER_UNKNOWN_TRIGGER:
		warn(arrangement,
		     "it has no trigger '%s', so " POLLED_INSTEAD "; iio_info lists the triggers",
		     arrangement->granted.tuning.trigger);
		return;
	case BUFFER_TIMELESS:
		warn(arrangement,
		     "its scans have neither stamps nor a known rate, so " POLLED_INSTEAD);
		return;
	default:
		warn(arrangement, "its buffer cannot be used, so " POLLED_INSTEAD ": %s; %s",
		     strerror(-error),
		     error == -EACCES ? cure_for(error) : "--no-buffers avoids the attempt");
	}
}

static void retry_later(struct arrangement *arrangement)
{
	arrangement->pause_ns = MIN(MAX(2 * arrangement->pause_ns, MIN_PAUSE_NS), MAX_PAUSE_NS);
	arrangement->retry_ns = now_ns() + arrangement->pause_ns;
}

static int start_capture(struct arrangement *arrangement)
{
	const struct wish *wish = &arrangement->granted;
	struct buffer_request request = { *wish->tuning.trigger ? wish->tuning.trigger : NULL,
					  wish->levels };
	int error = capture_start(&arrangement->capture, arrangement->meter->buffer, &request,
				  &arrangement->changes);

	arrangement->is_delivering = false;
	arrangement->retry_ns = 0;
	if (error && arrangement->has_delivered && error != -METER_GONE)
		retry_later(arrangement);
	if (error)
		tell_refusal(arrangement, error);
	return error;
}

/* One that never delivered would only leave a gap at each attempt. */
static void recover(struct arrangement *arrangement, int error)
{
	const char *what = error == -ETIMEDOUT	       ? "went silent"
			   : error == -BUFFER_OUTPACED ? "fell behind, as its link became slower"
						       : "failed";

	capture_stop(&arrangement->capture, &arrangement->changes);
	arrangement->failure = error;
	if (arrangement->is_delivering) {
		arrangement->pause_ns = 0;
		error = start_capture(arrangement);
		if (error == -METER_GONE)
			arrangement->failure = error;
		else if (!error)
			warn(arrangement, "its capture %s, and was restarted", what);
	} else if (error != -METER_GONE) {
		warn(arrangement, "its capture %s before any scan, so " POLLED_INSTEAD, what);
		if (arrangement->has_delivered)
			retry_later(arrangement);
	}
}

void arrangement_undo(struct arrangement *arrangement)
{
	capture_stop(&arrangement->capture, &arrangement->changes);
	changes_undo(&arrangement->changes, arrangement->meter->controls);
	changes_unguard(&arrangement->changes);
	arrangement->granted = (struct wish){};
	arrangement->has_delivered = arrangement->told_of_pace = false;
	arrangement->retry_ns = arrangement->pause_ns = 0;
}

static void grant(struct arrangement *arrangement, const struct wish *wish)
{
	/* A successor finds the buffer on, and the dials locked as its wish would have them. */
	if (!arrangement->changes.buffer_is_ours || arrangement->capture.buffer || !wish->buffered)
		arrangement_undo(arrangement);
	arrangement->granted = *wish;
	if (wish_equal(wish, &(struct wish){}))
		return;
	changes_unguard(&arrangement->changes);
	changes_guard(&arrangement->changes, arrangement->meter->controls);
	turn_dial(arrangement, "averaging", wish->tuning.averaging, dials_set_averaging);
	turn_dial(arrangement, "conversion_time", wish->tuning.conversion_s, dials_set_conversion);
	if (wish->buffered)
		start_capture(arrangement);
}

static void fetch(struct arrangement *arrangement)
{
	const struct pace *pace = &arrangement->capture.pace;

	arrangement->fetch_error = capture_fetch(&arrangement->capture);
	if (arrangement->fetch_error)
		return;
	arrangement->has_delivered = arrangement->is_delivering = true;
	if (arrangement->told_of_pace || !pace_slow_step_ns(pace))
		return;
	arrangement->told_of_pace = true;
	warn(arrangement,
	     "it converts every %.3g ms, but its scans keep coming up to %.3g ms apart, and the "
	     "power between them is interpolated; raise 'averaging' until its bus keeps up",
	     (double)pace->nominal_ns / 1e6, (double)pace_slow_step_ns(pace) / 1e6);
}

bool arrangement_will_fetch(const struct arrangement *arrangement, const struct wish *wish)
{
	return wish_equal(wish, &arrangement->granted) && arrangement->capture.buffer &&
	       !arrangement->fetch_error;
}

void arrangement_step(struct arrangement *arrangement, const struct wish *wish)
{
	int fetch_error = arrangement->fetch_error;

	arrangement->failure = arrangement->fetch_error = 0;
	arrangement->warnings.count = 0;
	if (!wish_equal(wish, &arrangement->granted) || !wish->buffered) {
		grant(arrangement, wish);
	} else if (fetch_error) {
		recover(arrangement, fetch_error);
	} else if (arrangement->capture.buffer) {
		fetch(arrangement);
	} else if (arrangement->retry_ns) {
		start_capture(arrangement);
	}
}

int64_t arrangement_due_ns(const struct arrangement *arrangement)
{
	return arrangement->capture.buffer ? 0 : arrangement->retry_ns ?: NEVER;
}
