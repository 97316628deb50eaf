// SPDX-License-Identifier: Apache-2.0
#include "hal/changes.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "hal/meter.h"

enum {
	MAX_GUARDED = 256
};

static struct guard {
	_Atomic(const struct changes *) changes;
	_Atomic(const struct controls *) controls;
} guards[MAX_GUARDED];

static int note(struct changes *changes, const char *name, const char *before)
{
	FOR_EACH(change, changes->all, changes->count)
		if (text_equal(change->name, name))
			return 0;
	if (changes->count == MAX_CHANGES || strlen(name) >= CHANGE_TEXT_MAX)
		return -E2BIG;

	struct changed_setting *change = &changes->all[changes->count];

	(void)snprintf(change->name, sizeof(change->name), "%s", name);
	(void)snprintf(change->before, sizeof(change->before), "%s", before);
	changes->count++;
	return 0;
}

int changes_note(struct changes *changes, const struct controls *controls, const char *name)
{
	char before[CHANGE_TEXT_MAX];

	return controls_read(controls, name, before, sizeof(before)) ?: note(changes, name, before);
}

int changes_make(struct changes *changes, const struct controls *controls, const char *name,
		 const char *text)
{
	char before[CHANGE_TEXT_MAX];
	int error = controls_read(controls, name, before, sizeof(before));

	if (error || text_equal(before, text))
		return error;
	return note(changes, name, before) ?: controls_write(controls, name, text);
}

static bool undo(const struct changed_setting *change, const struct controls *controls)
{
	char now[CHANGE_TEXT_MAX];
	int error = controls_read(controls, change->name, now, sizeof(now));

	if (!error && !text_equal(now, change->before))
		error = controls_write(controls, change->name, change->before);
	/* An unplugged chip forgets its settings, but one behind a lost link does not. */
	return !error || (error == -METER_GONE && controls->folder);
}

void changes_undo(struct changes *changes, const struct controls *controls)
{
	for (size_t i = changes->count; i--;) {
		struct changed_setting *change = &changes->all[i];

		if (undo(change, controls))
			memmove(change, change + 1, (--changes->count - i) * sizeof(*change));
	}
}

static void on_crash(int number)
{
	FOR_EACH(guard, guards, MAX_GUARDED) {
		const struct changes *changes = guard->changes;
		const struct controls *controls = guard->controls;

		for (size_t i = changes && controls ? changes->count : 0; i--;)
			controls_write(controls, changes->all[i].name, changes->all[i].before);
	}
	(void)raise(number);
}

static void catch_crashes(void)
{
	static const int signals[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	struct sigaction action = { .sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND }, old;

	FOR_EACH(number, signals, COUNT_OF(signals))
		if (sigaction(*number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(*number, &action, NULL);
}

void changes_guard(const struct changes *changes, const struct controls *controls)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!controls || !controls->folder)
		return;
	pthread_once(&once, catch_crashes);
	FOR_EACH(guard, guards, MAX_GUARDED) {
		const struct changes *none = NULL;

		if (atomic_compare_exchange_strong(&guard->changes, &none, changes)) {
			guard->controls = controls;
			return;
		}
	}
}

void changes_unguard(const struct changes *changes)
{
	FOR_EACH(guard, guards, MAX_GUARDED) {
		if (guard->changes == changes) {
			guard->controls = NULL;
			guard->changes = NULL;
		}
	}
}
