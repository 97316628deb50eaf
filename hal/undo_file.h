// SPDX-License-Identifier: Apache-2.0
/* What other processes see of an undo log: the meter's lock, and the saved entries. */
#pragma once

#include "hal/undo_log.h"

/* Sets the log's `id`. */
void undo_file_identify(struct undo_log *log, const struct meter *meter);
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
