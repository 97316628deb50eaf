// SPDX-License-Identifier: Apache-2.0
/*
 * Records a meter's settings before we change them, so that they can be restored. An open log locks
 * the meter against other processes. It is replayed if this process crashes, and saved for the next
 * run in case it is killed. One thread owns a log; others may only read its entries.
 */
#pragma once

#include <signal.h>

#include "hal/undo_file.h"

/* Locks the meter and loads any entries that an earlier run left. Does nothing if already open. */
int undo_log_open(struct undo_log *log);
/* Unlocks the meter. Entries that were not restored stay in the saved file. */
void undo_log_close(struct undo_log *log);

/* Records and writes a setting, unless it has that value already. Fails if the log is closed. */
int undo_log_change_setting(struct undo_log *log, const char *name, const char *text);
/* Records a setting that a library is about to change. If `before` is NULL, reads the value. */
int undo_log_record_setting(struct undo_log *log, const char *name, const char *before);
/* Records the buffer settings' new values. Call it after libiio has changed them. */
void undo_log_reread_buffer_settings(struct undo_log *log);
/* Restores the settings, last first, with retries. Returns how many it wrote, or an error. */
int undo_log_restore(struct undo_log *log);
