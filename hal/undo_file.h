// SPDX-License-Identifier: Apache-2.0
/* What other processes see of an undo log: the meter's lock, and the saved entries. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "hal/meter.h"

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

void undo_log_init(struct undo_log *log, const struct meter *meter);
/* Sets the log's `lock_fd`. The kernel releases the lock however the process ends. */
int undo_file_lock(struct undo_log *log);

bool undo_file_exists(const struct undo_log *log);
/* Moves the saved entries into an empty log, if this process can restore them. */
void undo_file_take_over(struct undo_log *log);
/* The number that taking over would restore the setting to, or NAN. It changes nothing. */
double undo_file_original(const struct meter *meter, const char *name);

/* Starts to save the log, unless it has. This and the next set the log's `save_error`. */
void undo_file_create(struct undo_log *log);
/* This is safe in a signal handler. */
void undo_file_write(struct undo_log *log, const struct undo_entry *entry);
