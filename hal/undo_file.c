// SPDX-License-Identifier: Apache-2.0
#include "hal/undo_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <zlib.h>
/* musl has statx only since 1.2.5. */
#ifndef STATX_BTIME
#include <linux/stat.h>
#endif

#include "base/alloc.h"
#include "base/process.h"
#include "base/text.h"

/*
 * The id includes the boot id, so a saved log is ignored after a reboot. It also includes the
 * folder's inode and creation time, which differ for a replugged chip or another sysfs tree.
 */
static void set_log_id(struct undo_log *log, const struct meter *meter)
{
	AUTO_FREE char *boot = boot_id_read();
	AUTO_FREE char *remote = xasprintf("%s %s", meter->path, meter->chip);
	struct stat folder = {};
	struct statx born = {};

	/* Without a boot id, only this process can find the log again. */
	if (!boot)
		boot = xasprintf("pid%d", getpid());
	/* Linux before 4.11 has no statx, and no creation time. */
	if (!meter->controls->folder)
		folder.st_ino = crc32(0, (const Bytef *)remote, (uInt)strlen(remote));
	else if (stat(meter->controls->folder, &folder) == 0)
		syscall(SYS_statx, AT_FDCWD, meter->controls->folder, 0, STATX_BTIME, &born);
	(void)snprintf(log->id, sizeof(log->id), "railtrace-%.18s-%x.%x-%llx-%llx.%x", boot,
		       major(folder.st_dev), minor(folder.st_dev),
		       (unsigned long long)folder.st_ino, (long long)born.stx_btime.tv_sec,
		       born.stx_btime.tv_nsec);
}

void undo_log_init(struct undo_log *log, const struct meter *meter)
{
	*log = (struct undo_log){ meter->controls, .lock_fd = -1, .file_fd = -1 };
	if (meter->controls)
		set_log_id(log, meter);
}

/* Uses flock(), or an abstract socket for a remote meter, so no shared lock folder is needed. */
int undo_file_lock(struct undo_log *log)
{
	const char *folder = log->controls->folder;
	struct sockaddr_un abstract = { AF_UNIX };
	int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			: socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno == ENOENT ? -METER_GONE : -errno;
	memcpy(abstract.sun_path + 1, log->id, strlen(log->id));
	if ((folder ? flock(fd, LOCK_EX | LOCK_NB)
		    : bind(fd, (struct sockaddr *)&abstract, sizeof(abstract))) == 0) {
		log->lock_fd = fd;
		return 0;
	}

	int error = errno == EADDRINUSE ? -UNDO_LOCKED : -errno;

	close(fd);
	return error;
}

/* Where logs are saved, in order of preference. Returns NULL after the last. */
static const char *undo_folder_at(size_t index)
{
	/* /run/railtrace is writable only by root and the service. */
	static const char *const folders[] = { "/run/railtrace", "/tmp", NULL };
	const char *chosen = secure_getenv("RAILTRACE_UNDO_DIR");

	return chosen && *chosen ? (index ? NULL : chosen) : folders[index];
}

static char *undo_file_path(const struct undo_log *log, size_t index)
{
	return xasprintf("%s/%s.undo", undo_folder_at(index), log->id);
}

static char *setting_path(const struct undo_log *log, const struct undo_entry *entry)
{
	return xasprintf("%s/%s", log->controls->folder ?: "", entry->name);
}

bool undo_file_exists(const struct undo_log *log)
{
	for (size_t i = 0; log->controls && undo_folder_at(i); i++) {
		AUTO_FREE char *path = undo_file_path(log, i);

		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

/* Refuses names that lead out of the device's folder through links such as subsystem/. */
static bool stays_inside_device_folder(const char *name)
{
	const char *last = text_after_prefix(name, "buffer/");

	last = last ?: text_after_prefix(name, "scan_elements/");
	last = last ?: text_after_prefix(name, "trigger/") ?: name;
	return *last && !strpbrk(last, "/.");
}

/* An entry is trusted only if the file's owner could have written that setting directly. */
static bool file_owner_may_write_setting(const struct undo_log *log, const struct undo_entry *entry,
					 const struct stat *file)
{
	AUTO_FREE char *path = setting_path(log, entry);
	struct stat setting;

	if (!stays_inside_device_folder(entry->name) || file->st_mode & (S_IWGRP | S_IWOTH) ||
	    file->st_nlink != 1)
		return false;
	if (file->st_uid == 0 || file->st_uid == geteuid())
		return true;
	return log->controls->folder && stat(path, &setting) == 0 &&
	       ((setting.st_uid == file->st_uid && setting.st_mode & S_IWUSR) ||
		(setting.st_gid == file->st_gid && setting.st_mode & S_IWGRP) ||
		setting.st_mode & S_IWOTH);
}

/* Reads the trusted entries. Returns false if there is no file, or we may not restore them all. */
static bool load_trusted_entries(struct undo_log *log, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct undo_entry entry;
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))
		return false;
	for (int i = 0; i < MAX_UNDO_ENTRIES && read(fd, &entry, sizeof(entry)) == sizeof(entry);
	     i++) {
		entry.name[SETTING_TEXT_MAX - 1] = '\0';
		entry.before[SETTING_TEXT_MAX - 1] = entry.after[SETTING_TEXT_MAX - 1] = '\0';

		AUTO_FREE char *setting = setting_path(log, &entry);
		/* Only the process that enabled a remote buffer may disable it. */
		bool stale = !log->controls->folder && entry.writer != getpid() &&
			     text_equal(entry.name, BUFFER_ENABLE);

		if (!entry.pending || stale || !file_owner_may_write_setting(log, &entry, &file))
			continue;
		if (log->controls->folder && eaccess(setting, W_OK) < 0 && errno != ENOENT)
			return false;
		log->entries[log->count] = entry;
		log->count++;
	}
	return true;
}

/*
 * Loads the first saved log that has entries. With `remove`, skips a log that cannot be deleted,
 * because every later run would apply it again.
 */
static void load_first_saved_log(struct undo_log *log, bool remove)
{
	for (size_t i = 0; undo_folder_at(i) && !log->count; i++) {
		AUTO_FREE char *path = undo_file_path(log, i);

		if (!load_trusted_entries(log, path) || (remove && unlink(path) < 0))
			log->count = 0;
	}
}

void undo_file_adopt_saved_entries(struct undo_log *log)
{
	load_first_saved_log(log, true);
	if (log->count)
		undo_file_create(log);
}

double undo_file_original_value(const struct meter *meter, const char *name)
{
	AUTO_FREE struct undo_log *log = xcalloc(1, sizeof(*log));
	char now[SETTING_TEXT_MAX];
	double number = NAN;

	undo_log_init(log, meter);
	load_first_saved_log(log, false);
	FOR_EACH(entry, log->entries, log->count)
		if (entry->pending && text_equal(entry->name, name) &&
		    (entry->writer == getpid() || (kill(entry->writer, 0) < 0 && errno == ESRCH)) &&
		    !controls_read(log->controls, name, now, sizeof(now)) &&
		    text_equal(now, entry->after))
			attribute_parse_number(entry->before, &number);
	return number;
}

void undo_file_create(struct undo_log *log)
{
	for (size_t i = 0; log->file_fd < 0 && undo_folder_at(i); i++) {
		AUTO_FREE char *setting = setting_path(log, log->entries);
		char *path = undo_file_path(log, i);
		struct stat status;

		mkdir(undo_folder_at(i), 0755);
		log->file_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
		if (log->file_fd < 0) {
			log->save_error = -errno;
			free(path);
			continue;
		}
		log->file_path = path;
		/*
		 * Let other users' runs read the file, and see from its group that we may write the
		 * setting.
		 */
		fchmod(log->file_fd, 0644);
		if (log->controls->folder && stat(setting, &status) == 0)
			(void)!fchown(log->file_fd, (uid_t)-1, status.st_gid);
		FOR_EACH(entry, log->entries, log->count)
			undo_file_write(log, entry);
	}
}

void undo_file_write(struct undo_log *log, const struct undo_entry *entry)
{
	off_t offset = (entry - log->entries) * (off_t)sizeof(*entry);

	if (log->file_fd >= 0)
		log->save_error =
			pwrite(log->file_fd, entry, sizeof(*entry), offset) < 0 ? -errno : 0;
}
