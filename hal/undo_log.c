// SPDX-License-Identifier: Apache-2.0
#include "hal/undo_log.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"

#define RESTORE_TRIES 3
#define RETRY_PAUSE_MS 20

/* Protects the list of open logs. The crash handler walks that list without locking. */
static pthread_mutex_t open_logs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct undo_log *_Atomic open_logs;
static atomic_bool crashing;
static struct sigaction earlier_actions[SIGSYS + 1];

/* Once another thread has crashed, only its handler may use the logs. It ends the process. */
static void block_if_crashing(void)
{
	while (crashing)
		pause();
}

static bool is_buffer_setting(const char *name)
{
	return text_after_prefix(name, "buffer/") || text_after_prefix(name, "scan_elements/");
}

static void store_value_after_write(struct undo_log *log, struct undo_entry *entry)
{
	entry->has_after =
		controls_read(log->controls, entry->name, entry->after, sizeof(entry->after)) == 0;
	undo_file_write(log, entry);
}

static void cancel_entry_restore(struct undo_log *log, struct undo_entry *entry)
{
	entry->pending = false;
	undo_file_write(log, entry);
}

static struct undo_entry *find_pending_entry(struct undo_log *log, const char *name)
{
	FOR_EACH(entry, log->entries, log->count)
		if (entry->pending && text_equal(entry->name, name))
			return entry;
	return NULL;
}

int undo_log_record_setting(struct undo_log *log, const char *name, const char *before)
{
	struct undo_entry *entry = find_pending_entry(log, name);
	char now[SETTING_TEXT_MAX];

	block_if_crashing();
	if (!entry) {
		int error = before ? 0 : controls_read(log->controls, name, now, sizeof(now));

		if (error || log->count == MAX_UNDO_ENTRIES || strlen(name) >= SETTING_TEXT_MAX)
			return error ?: -E2BIG;
		entry = &log->entries[log->count];
		(void)snprintf(entry->name, sizeof(entry->name), "%s", name);
		(void)snprintf(entry->before, sizeof(entry->before), "%s", before ?: now);
		entry->pending = true;
		log->count++;
	}
	entry->has_after = false;
	entry->writer = getpid();
	undo_file_create(log);
	undo_file_write(log, entry);
	return 0;
}

int undo_log_change_setting(struct undo_log *log, const char *name, const char *text)
{
	char before[SETTING_TEXT_MAX];
	int error = log->lock_fd < 0 ? log->error ?: -ENOLCK
				     : controls_read(log->controls, name, before, sizeof(before));

	if (error || text_equal(before, text))
		return error;
	error = undo_log_record_setting(log, name, before);
	if (error)
		return error;
	error = controls_write(log->controls, name, text);
	store_value_after_write(log, find_pending_entry(log, name));
	return error;
}

void undo_log_reread_buffer_settings(struct undo_log *log)
{
	FOR_EACH(entry, log->entries, log->count)
		if (entry->pending && is_buffer_setting(entry->name))
			store_value_after_write(log, entry);
}

/* Call this before restoring anything, since writing a buffer's length can change its watermark. */
static void drop_entries_changed_by_others(struct undo_log *log)
{
	bool buffer_changed = false;
	char now[SETTING_TEXT_MAX];

	FOR_EACH(entry, log->entries, log->count) {
		if (entry->pending && entry->has_after &&
		    !controls_read(log->controls, entry->name, now, sizeof(now)) &&
		    !text_equal(now, entry->after)) {
			buffer_changed |= is_buffer_setting(entry->name);
			cancel_entry_restore(log, entry);
		}
	}
	/* If the buffer is enabled with settings that are not ours, another program is using it. */
	if (buffer_changed && !controls_read(log->controls, BUFFER_ENABLE, now, sizeof(now)) &&
	    text_equal(now, "1"))
		FOR_EACH(entry, log->entries, log->count)
			if (entry->pending && is_buffer_setting(entry->name))
				cancel_entry_restore(log, entry);
}

/* Returns 1 if it wrote the setting, 0 if there was no need, or a negative errno. */
static int restore_entry(struct undo_log *log, struct undo_entry *entry)
{
	char now[SETTING_TEXT_MAX];
	int error = controls_read(log->controls, entry->name, now, sizeof(now));
	bool differs = !error && !text_equal(now, entry->before);

	if (differs) {
		error = controls_write(log->controls, entry->name, entry->before);
		/* A write that fails may still have changed it. */
		if (error)
			store_value_after_write(log, entry);
	}
	/* An unplugged chip loses its settings, but a remote one that is unreachable keeps them. */
	if (error && !((error == -METER_GONE || error == -ENOENT) && log->controls->folder))
		return error;
	cancel_entry_restore(log, entry);
	return differs;
}

/* For a local meter, this is safe in a signal handler. */
static int restore_all_settings(struct undo_log *log)
{
	int error = 0, writes = 0;

	for (int try = 0; try < RESTORE_TRIES && log->count && error != -METER_GONE; try++) {
		if (try)
			poll(NULL, 0, RETRY_PAUSE_MS);
		drop_entries_changed_by_others(log);
		error = 0;
		for (size_t i = log->count; i--;) {
			int result =
				log->entries[i].pending ? restore_entry(log, &log->entries[i]) : 0;

			error = result < 0 ? result : error;
			writes += result > 0;
		}
		while (log->count && !log->entries[log->count - 1].pending)
			log->count--;
		log->error = error;
	}
	return error ?: writes;
}

int undo_log_restore(struct undo_log *log)
{
	block_if_crashing();
	return restore_all_settings(log);
}

static void restore_settings_on_crash(int number)
{
	/* If two threads crash, the first restores the settings and the second blocks. */
	if (atomic_exchange(&crashing, true))
		block_if_crashing();
	for (struct undo_log *log = open_logs; log; log = log->next)
		if (log->controls->folder && restore_all_settings(log) >= 0 && log->file_path)
			unlink(log->file_path);
	sigaction(number, &earlier_actions[number], NULL);
	(void)raise(number);
}

static void install_crash_handler(void)
{
	static const int signals[] = { CRASH_SIGNALS };
	struct sigaction action = { .sa_handler = restore_settings_on_crash,
				    .sa_flags = SA_ONSTACK };

	sigfillset(&action.sa_mask);
	FOR_EACH(number, signals, COUNT_OF(signals))
		if (sigaction(*number, NULL, &earlier_actions[*number]) == 0 &&
		    earlier_actions[*number].sa_handler != SIG_IGN)
			sigaction(*number, &action, NULL);
}

int undo_log_open(struct undo_log *log)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int error = 0;

	if (log->lock_fd >= 0 || !log->controls)
		return 0;
	pthread_mutex_lock(&open_logs_lock);
	for (const struct undo_log *other = open_logs; other; other = other->next)
		if (text_equal(other->id, log->id))
			error = -UNDO_LOCKED_BY_US;
	error = error ?: undo_file_lock(log);
	if (!error) {
		pthread_once(&once, install_crash_handler);
		log->next = open_logs;
		open_logs = log;
	}
	pthread_mutex_unlock(&open_logs_lock);
	if (!error)
		undo_file_adopt_saved_entries(log);
	log->error = error;
	return error;
}

void undo_log_close(struct undo_log *log)
{
	struct undo_log *_Atomic *link = &open_logs;

	if (log->lock_fd < 0)
		return;
	/* The next user needs what is left, and no descriptor may have been free to save it. */
	if (log->count)
		undo_file_create(log);
	else if (log->file_path)
		unlink(log->file_path);
	pthread_mutex_lock(&open_logs_lock);
	while (*link != log)
		link = &(*link)->next;
	*link = log->next;
	close_descriptor(&log->lock_fd);
	pthread_mutex_unlock(&open_logs_lock);
	block_if_crashing();
	close_descriptor(&log->file_fd);
	free(log->file_path);
	log->file_path = NULL;
}
