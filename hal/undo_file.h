// SPDX-License-Identifier: Apache-2.0
/* The data of an undo log, its lock, and the file that saves it for a later process. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "hal/meter.h"

enum {
	MAX_UNDO_ENTRIES = 48,
	/* Errors from undo_log_open(): another process has the log open, or this one has. */
	UNDO_LOCKED = EWOULDBLOCK,
	UNDO_LOCKED_BY_US = EDEADLK,
};

/* One changed setting and its earlier value. The saved file is an array of these. */
struct undo_entry {
	char name[SETTING_TEXT_MAX], before[SETTING_TEXT_MAX];
	/* The value after our write. If it differs later, someone else set it and it is kept. */
	char after[SETTING_TEXT_MAX];
	pid_t writer;
	uint8_t has_after;
	_Atomic uint8_t pending;
};

struct undo_log {
	const struct controls *controls;
	/* Identifies this device during this boot. Empty for a simulated meter. */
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

void undo_log_init(struct undo_log *log, const struct meter *meter);
/* Locks the meter and sets `lock_fd`. The kernel releases the lock however the process ends. */
int undo_file_lock(struct undo_log *log);

bool undo_file_exists(const struct undo_log *log);
/* Moves the saved entries into an empty log, if this process can restore them. */
void undo_file_adopt_saved_entries(struct undo_log *log);
/* Returns the value that a saved log would restore the setting to, or NAN. Changes nothing. */
double undo_file_original_value(const struct meter *meter, const char *name);

/* Creates the file if this log has none yet. This and undo_file_write() set `save_error`. */
void undo_file_create(struct undo_log *log);
/* Writes one entry to the log's file. This is safe in a signal handler. */
void undo_file_write(struct undo_log *log, const struct undo_entry *entry);
