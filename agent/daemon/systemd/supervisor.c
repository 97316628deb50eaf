// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/supervisor.h"

#include <stdint.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

struct supervisor {
	struct watch timer;
	int64_t period_ns;
};

static void log_to_journal(int priority, const char *event, const char *rail, const char *message)
{
	/* A NULL format ends the arguments. That is safe, since `rail` is set only with `event`. */
	sd_journal_send("MESSAGE=%s", message, "PRIORITY=%d", priority,
			"SYSLOG_IDENTIFIER=railtrace", event ? "RAILTRACE_EVENT=%s" : NULL, event,
			rail ? "RAILTRACE_RAIL=%s" : NULL, rail, NULL);
}

void supervisor_adopt_log(void)
{
	struct stat status = {};

	fstat(STDERR_FILENO, &status);

	AUTO_FREE char *own =
		xasprintf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);

	if (text_equal(getenv("JOURNAL_STREAM"), own))
		log_redirect(log_to_journal);
}

static void ping_watchdog(struct watch *watch)
{
	const struct supervisor *supervisor = CONTAINER_OF(watch, struct supervisor, timer);

	supervisor_notify("WATCHDOG=1");
	watch->deadline_ns = next_multiple_of_period(now_ns(), supervisor->period_ns);
}

struct supervisor *supervisor_new(struct loop *loop)
{
	uint64_t limit_us;

	if (sd_watchdog_enabled(false, &limit_us) <= 0)
		return NULL;

	struct supervisor *supervisor = xcalloc(1, sizeof(*supervisor));

	supervisor->period_ns = (int64_t)limit_us * NS_PER_US / 2;
	loop_add(loop, &supervisor->timer, -1, ping_watchdog);
	supervisor->timer.deadline_ns = 0;
	return supervisor;
}

void supervisor_free(struct supervisor *supervisor)
{
	if (supervisor)
		loop_remove(&supervisor->timer);
	free(supervisor);
}

void supervisor_notify(const char *state)
{
	sd_notify(false, state);
}

void supervisor_notify_ready(const char *config_error)
{
	AUTO_FREE char *safe = text_for_terminal(config_error ?: "");

	sd_notifyf(false, "READY=1\nSTATUS=%s%s",
		   config_error ? "Running with the old configuration: " : "Running", safe);
}
