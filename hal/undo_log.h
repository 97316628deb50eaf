// SPDX-License-Identifier: Apache-2.0
/*
 * What a meter's settings were before we changed them. An open log holds the meter's lock against
 * other processes, is replayed if this one crashes, and is saved for the next run if it is killed.
 * One thread owns it. Another may only read its pending entries.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "hal/controls.h"

enum {
	MAX_UNDO_ENTRIES = 48,
	/* What opening a log fails with while another process has it open, and while this one has.
	 */
	UNDO_LOCKED = EWOULDBLOCK,
	UNDO_LOCKED_BY_US = EDEADLK,
};

/* The saved log is an array of these. */
struct undo_entry {
	char name[SETTING_TEXT_MAX], before[SETTING_TEXT_MAX];
	/* The value as we left it. Any other has been set by someone else since, and stays. */
	char after[SETTING_TEXT_MAX];
	pid_t writer;
	uint8_t has_after;
	_Atomic uint8_t pending;
};

struct undo_log {
	const struct controls *controls;
	/* Tells this device in this boot from any other. Empty for a simulated one. */
	char id[96];
	struct undo_entry entries[MAX_UNDO_ENTRIES];
	atomic_size_t count;
	/* Why the last restore failed, or why the log could not be opened. */
	atomic_int error;
	int lock_fd, file_fd, save_error;
	char *file_path;
	struct undo_log *_Atomic next;
};

#define FOR_EACH_PENDING(entry, log)                  \
	FOR_EACH(entry, (log)->entries, (log)->count) \
		if (entry->pending)

struct meter;

void undo_log_init(struct undo_log *log, const struct meter *meter);
/* Takes the lock, and the entries that an earlier run left. An open log stays as it is. */
int undo_log_open(struct undo_log *log);
/* Pending entries stay in the saved log. */
void undo_log_close(struct undo_log *log);

/* Logs and writes a setting, unless it has that value already. A closed log refuses. */
int undo_log_set(struct undo_log *log, const char *name, const char *text);
/* Logs a setting that a library is about to change. `before` may be NULL, to read it. */
int undo_log_add(struct undo_log *log, const char *name, const char *before);
/* Call when libiio has changed the buffer's settings. */
void undo_log_reread_buffer(struct undo_log *log);
/* Restores the settings, last first, with retries. Returns how many it wrote, or an error. */
int undo_log_restore(struct undo_log *log);
