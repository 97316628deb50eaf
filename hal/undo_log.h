// SPDX-License-Identifier: Apache-2.0
/*
 * What a meter's settings were before we changed them. An open log holds the meter's lock against
 * other processes, is replayed if this one crashes, and is saved for the next run if it is killed.
 * One thread owns it. Another may only read its pending entries.
 */
#pragma once

#include <signal.h>

#include "hal/undo_file.h"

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
