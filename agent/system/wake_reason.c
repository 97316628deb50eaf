// SPDX-License-Identifier: Apache-2.0
#include "agent/system/wake_reason.h"

#include <math.h>
#include <string.h>

#include "agent/system/kernel_files.h"
#include "base/clock.h"
#include "base/text.h"

struct wakeup_source {
	char *folder;
	/* The kernel counts `wakeups` only if the program that suspends uses power/wakeup_count. */
	double wakeups, events;
};

static void add_source(void *context, const char *folder)
{
	struct wakeup_sources *sources = context;

	APPEND(sources->all, sources->count) =
		(struct wakeup_source){ xstrdup(folder),
					kernel_file_number("%s/wakeup_count", folder),
					kernel_file_number("%s/event_count", folder) };
}

void wakeup_sources_read(struct wakeup_sources *sources, const char *sysfs)
{
	wakeup_sources_done(sources);
	kernel_folders_match(sysfs, "class/wakeup/*", add_source, sources);
}

void wakeup_sources_done(struct wakeup_sources *sources)
{
	FOR_EACH(source, sources->all, sources->count)
		free(source->folder);
	free(sources->all);
	*sources = (struct wakeup_sources){};
}

static struct wakeup_source earlier_counts(const struct wakeup_sources *sources, const char *folder)
{
	FOR_EACH(source, sources->all, sources->count)
		if (text_equal(source->folder, folder))
			return *source;
	return (struct wakeup_source){};
}

/* Only Android's kernels have this file. It has a line for each interrupt. */
static char *read_android_reason(const char *sysfs)
{
	char *reason = kernel_file_text("%s/kernel/wakeup_reasons/last_resume_reason", sysfs);

	for (char *at = reason; at && (at = strchr(at, '\n'));)
		*at = ',';
	return reason;
}

static char *read_interrupt(const char *sysfs)
{
	double irq = kernel_file_number("%s/power/pm_wakeup_irq", sysfs);

	if (!(irq > 0))
		return NULL;

	AUTO_FREE char *actions = kernel_file_text("%s/kernel/irq/%.0f/actions", sysfs, irq);

	return actions ? xasprintf("%s (IRQ %.0f)", actions, irq) : xasprintf("IRQ %.0f", irq);
}

char *wake_reason_read(struct wakeup_sources *sources, const char *sysfs, int64_t awake_ns)
{
	struct wakeup_sources now = {};
	char *reason = read_android_reason(sysfs) ?: read_interrupt(sysfs);
	AUTO_FREE char *active = NULL;

	wakeup_sources_read(&now, sysfs);
	FOR_EACH(source, now.all, now.count) {
		struct wakeup_source before = earlier_counts(sources, source->folder);
		bool woke = source->wakeups > before.wakeups;

		if ((!woke && !(source->events > before.events)) ||
		    kernel_file_number("%s/last_change_ms", source->folder) <
			    floor((double)awake_ns / NS_PER_MS))
			continue;

		AUTO_FREE char *name = kernel_file_text("%s/name", source->folder);

		if (name)
			text_append(woke ? &reason : &active, woke ? ", " : " or ", "%s", name);
	}
	wakeup_sources_done(sources);
	*sources = now;
	/* A source that was only active may have been reacting to the resume. */
	return reason || !active ? reason : xasprintf("perhaps %s", active);
}
