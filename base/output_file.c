// SPDX-License-Identifier: Apache-2.0
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file_copy.h"
#include "base/log.h"
#include "base/temp_file.h"

#define PRIVATE_MODE 0640
#define READER_POLL_US 10000

bool output_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	sigdelset(&pending, SIGCHLD);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&pending, number) == 1)
			return true;
	return false;
}

/* A duplicate descriptor shares the offset and O_APPEND, so a log file keeps its older lines. */
static int dup_inherited_descriptor(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	/* A descriptor with FD_CLOEXEC was opened by this process, and not inherited. */
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fcntl(fd, F_GETFD) & FD_CLOEXEC)
		return -EBADF;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

/* Polls, since neither a timeout nor a blocked signal could end a blocking open of a FIFO. */
static int open_fifo_or_device(const char *path, int64_t timeout_ns)
{
	int64_t start_ns = now_ns();
	struct stat status;

	for (bool logged = false;; usleep(READER_POLL_US)) {
		int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		int error = fd < 0 ? -errno : 0;
		int64_t waited_ns = now_ns() - start_ns;

		if (error != -ENXIO || stat(path, &status) < 0 || !S_ISFIFO(status.st_mode))
			return error ?: fd;
		if (output_is_interrupted() || (timeout_ns && waited_ns > timeout_ns))
			return -OUTPUT_NO_READER;
		if (!logged && waited_ns > NS_PER_S) {
			log_info("waiting for a program to open %s for reading", path);
			logged = true;
		}
	}
}

static int open_temp_file(struct output_file *file, const struct stat *old)
{
	AUTO_FREE char *folder = output_path_folder(file->path);
	const char *private_name = file->options.private_name;

	if (private_name || !old)
		return temp_file_open(&file->temp, folder, private_name,
				      private_name ? PRIVATE_MODE : 0666);
	if (access(file->path, W_OK) < 0)
		return -errno;

	int fd = temp_file_open(&file->temp, folder, NULL, 0600);

	/* The folder is read-only but the file is not, so use a temporary file elsewhere. */
	if (fd == -EACCES || fd == -EROFS) {
		file->in_place = true;
		return temp_file_open(&file->temp, scratch_folder(), NULL, 0600);
	}
	file->in_place = fd >= 0 && !file_copy_metadata(fd, file->path, old);
	return fd;
}

static int open_for_writing(struct output_file *file, const char *path)
{
	bool is_private = file->options.private_name;
	AUTO_FREE char *target = NULL;
	struct stat old;

	if (!is_private && output_path_is_stdout(path))
		return dup_inherited_descriptor(STDOUT_FILENO);

	int error = *path ? output_path_resolve(path, is_private, &target) : -ENOENT;

	if (error)
		return error;

	int fd = output_path_descriptor(target);
	bool exists = lstat(target, &old) == 0;

	if (!exists && errno != ENOENT)
		return -errno;
	if (fd >= 0 || (exists && !S_ISREG(old.st_mode))) {
		if (is_private)
			return -OUTPUT_NOT_REGULAR;
		return fd >= 0 ? dup_inherited_descriptor(fd)
			       : open_fifo_or_device(target, file->options.reader_timeout_ns);
	}
	if (target[strlen(target) - 1] == '/')
		return -EISDIR;
	file->path = xstrdup(target);
	return open_temp_file(file, exists ? &old : NULL);
}

int output_file_open(struct output_file *file, const char *path,
		     const struct output_options *options)
{
	*file = (struct output_file){ options ? *options : (struct output_options){} };

	int fd = open_for_writing(file, path);
	struct stat status;

	if (fd < 0) {
		free(file->path);
		*file = (struct output_file){ .fd = -1, .error = fd };
		return fd;
	}
	file->fd = fd;
	file->is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	return 0;
}

static bool give_up_if_interrupted(unsigned seconds)
{
	return output_is_interrupted();
}

int output_file_write(struct output_file *file, const void *data, size_t size)
{
	if (file->error)
		return file->error;
	if (file->size < sizeof(file->start) && size)
		memcpy(file->start + file->size, data,
		       MIN(size, sizeof(file->start) - (size_t)file->size));
	file->error = file->path ? write_all(file->fd, data, size)
				 : write_with_timeout(file->fd, data, size, give_up_if_interrupted);
	if (!file->error)
		file->size += size;
	else if (!file->path && file->error == -ETIMEDOUT)
		file->error = -OUTPUT_STALLED;
	/* Remove the partial write, so that the file does not end in the middle of a record. */
	else if (file->path)
		(void)!ftruncate(file->fd, (off_t)file->size);
	return file->error;
}

/* A shared descriptor cannot be made non-blocking, but a pipe with room takes PIPE_BUF bytes. */
size_t output_file_write_nonblocking(struct output_file *file, const void *data, size_t size)
{
	size_t done = 0;

	while (done < size && !file->error &&
	       poll(&(struct pollfd){ file->fd, POLLOUT }, 1, 0) > 0) {
		ssize_t count =
			write(file->fd, (const char *)data + done, MIN(PIPE_BUF, size - done));

		if (count < 0 && errno != EAGAIN && errno != EINTR)
			file->error = -errno;
		if (count <= 0)
			break;
		done += (size_t)count;
	}
	file->size += done;
	return done;
}

/* Some file systems report a full disk only when the data is synced. */
static int sync_data(const struct output_file *file, int fd)
{
	return file->options.skip_sync || fdatasync(fd) == 0 || errno == EINVAL ? 0 : -errno;
}

static void sync_parent_folder(const char *path)
{
	AUTO_FREE char *folder = output_path_folder(path);
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		fsync(fd);
}

static int copy_temp_over_old_file(struct output_file *file)
{
	/* With O_CREAT, the kernel applies its fs.protected_regular check to the existing file. */
	AUTO_CLOSE int fd = open(file->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	off_t size = lseek(file->fd, 0, SEEK_END), old_size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (old_size < 0)
		return -errno;

	/* First write the part that extends the file, since a failure there can be undone. */
	int error = file_copy_range(file->fd, fd, old_size, size) ?: sync_data(file, fd);

	if (error) {
		(void)!ftruncate(fd, old_size);
		return error;
	}
	/* From here on the old content is lost, so keep the new on disk in case of failure. */
	temp_file_link(&file->temp, file->fd);
	error = file_copy_range(file->fd, fd, 0, MIN(size, old_size));
	if (!error && (ftruncate(fd, size) < 0 || lseek(fd, size, SEEK_SET) < 0))
		error = -errno;
	error = error ?: sync_data(file, fd);
	if (!error)
		return dup3(fd, file->fd, O_CLOEXEC) < 0 ? -errno : 0;
	if (file->temp.named)
		log_error("%s is partly overwritten; its new content is in %s", file->path,
			  file->temp.path);
	file->temp.named = false;
	return error;
}

/* Copies the unnamed file to a named one, where linking it is forbidden, as on Android. */
static int copy_to_named_temp_file(struct output_file *file)
{
	AUTO_FREE char *unnamed = descriptor_path(file->fd);
	AUTO_CLOSE int fd = temp_file_create(&file->temp, 0600);
	struct stat status;

	if (fd < 0)
		return fd;
	if (!unnamed || fstat(file->fd, &status) < 0)
		return -errno;
	file_copy_metadata(fd, unnamed, &status);

	int error = file_copy_range(file->fd, fd, 0, status.st_size) ?: sync_data(file, fd);

	return error ?: dup3(fd, file->fd, O_CLOEXEC) < 0 ? -errno : 0;
}

static int move_temp_to_final_path(struct output_file *file)
{
	if (file->in_place)
		return copy_temp_over_old_file(file);

	int error = temp_file_rename(&file->temp, file->fd, file->path);

	if ((error == -EPERM || error == -EACCES) && !file->temp.named)
		error = copy_to_named_temp_file(file)
				?: temp_file_rename(&file->temp, file->fd, file->path);
	/* EBUSY means the file is a mount point, as in a container, so it cannot be replaced. */
	return error == -EBUSY && !file->options.private_name ? copy_temp_over_old_file(file)
							      : error;
}

static int give_file_final_name(struct output_file *file, bool sync_first)
{
	sigset_t all, before;

	if (file->error || !file->path || file->published)
		return file->error;
	file->error = sync_first ? sync_data(file, file->fd) : 0;
	if (file->error)
		return file->error;
	/* Block signals, so that none can leave a temporary file or a partial copy behind. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	file->error = move_temp_to_final_path(file);
	file->published = !file->error;
	if (file->published)
		temp_file_done(&file->temp);
	else if (file->temp.named)
		file->temp.named = unlink(file->temp.path) < 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return file->error;
}

int output_file_publish(struct output_file *file)
{
	/* Wait for the disk only if an old file is being replaced. */
	return give_file_final_name(file, file->path && !file->published &&
						  access(file->path, F_OK) == 0);
}

static bool path_still_names_file(const struct output_file *file)
{
	struct stat own, named;

	return fstat(file->fd, &own) == 0 && stat(file->path, &named) == 0 &&
	       is_same_file(&own, &named);
}

/* A measured command may have removed the file, as `make clean` does. We still have its content. */
static int recreate_removed_file(struct output_file *file)
{
	struct output_file copy = { file->options, .path = file->path };
	struct stat status;

	if (lstat(file->path, &status) == 0 || fstat(file->fd, &status) < 0)
		return -OUTPUT_GONE;
	copy.fd = open_temp_file(&copy, NULL);
	if (copy.fd < 0)
		return -OUTPUT_GONE;
	(void)fchmod(copy.fd, status.st_mode & 0777);
	copy.error = file_copy_range(file->fd, copy.fd, 0, status.st_size);
	give_file_final_name(&copy, true);
	temp_file_done(&copy.temp);
	close(copy.fd);
	return copy.error;
}

/* A measured command may write to the same file, as `make >FILE` does. */
static bool was_written_by_other_program(const struct output_file *file)
{
	uint8_t start[sizeof(file->start)];
	ssize_t size = (ssize_t)MIN(sizeof(start), file->size);
	ssize_t count = pread(file->fd, start, (size_t)size, 0);
	struct stat status;

	return (count >= 0 && (count != size || memcmp(start, file->start, (size_t)size) != 0)) ||
	       (fstat(file->fd, &status) == 0 && (uint64_t)status.st_size > file->size);
}

static int close_and_free(struct output_file *file)
{
	if (file->published && !file->options.skip_sync)
		sync_parent_folder(file->path);
	if (file->fd >= 0 && close(file->fd) < 0)
		file->error = file->error ?: -errno;
	temp_file_done(&file->temp);
	free(file->path);
	file->path = NULL;
	file->fd = -1;
	return file->error;
}

int output_file_close(struct output_file *file)
{
	if (file->published) {
		int sync_error = sync_data(file, file->fd);
		int name_error = !file->error && was_written_by_other_program(file)
					 ? -OUTPUT_OTHER_WRITER
				 : path_still_names_file(file) ? 0
							       : recreate_removed_file(file);

		file->exists = !name_error;
		file->error = file->error ?: name_error ?: sync_error;
	}
	return close_and_free(file);
}

/* Unlike output_file_close(), this accepts that another program moves the finished file at once. */
int output_file_commit(struct output_file *file)
{
	/* Sync again after the file gets its name, so that its link count reaches the disk too. */
	file->error = give_file_final_name(file, true)
			      ?: file->published ? sync_data(file, file->fd)
						 : 0;
	file->exists = file->published && path_still_names_file(file);
	return close_and_free(file);
}

int output_file_save(const char *path, const void *data, size_t size,
		     const struct output_options *options)
{
	struct output_file file;
	int error = output_file_open(&file, path, options);

	if (error)
		return error;
	output_file_write(&file, data, size);
	return output_file_commit(&file);
}

char *output_file_path_for_reading(const struct output_file *file)
{
	return descriptor_path(file->fd) ?: xstrdup(file->published ? file->path : file->temp.path);
}

int output_file_open_private(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, PRIVATE_MODE);

	if (fd < 0)
		return -errno;
	sync_parent_folder(path);
	return fd;
}

char *output_file_explain_error(int error, const char *hint)
{
	static const struct {
		int error;
		const char *cause, *hint;
	} known[] = {
		{ ENOSPC, NULL, "free some space, or name another place" },
		{ EDQUOT, NULL, "free some space, or name another place" },
		{ EFBIG, NULL, "free some space, or name another place" },
		{ ENOENT, NULL, "create the folder, or name another" },
		{ EMFILE, NULL, "raise the limit on open files" },
		{ EPIPE, NULL, "the program that reads it has ended" },
		{ EBADF, NULL, "the descriptor is not open for writing" },
		{ OUTPUT_NOT_REGULAR, "it is not a regular file", "name another file" },
		{ OUTPUT_FOREIGN_LINK, "it is a link that another user made",
		  "name its target, or another file" },
		{ OUTPUT_GONE, "it was removed, moved or replaced meanwhile",
		  "name a place that nothing else changes" },
		{ OUTPUT_OTHER_WRITER, "another program wrote to it meanwhile",
		  "name a place that nothing else changes" },
		{ OUTPUT_NO_READER, "no program has opened the FIFO", "start its reader first" },
		{ OUTPUT_STALLED, "the program that reads it has stopped reading",
		  "check that program, or write to a file" },
	};

	FOR_EACH(row, known, COUNT_OF(known))
		if (row->error == -error)
			return xasprintf("%s; %s", row->cause ?: strerror(-error), row->hint);
	return xasprintf("%s; %s", strerror(-error), hint);
}

void output_log_error(const char *path, int error)
{
	AUTO_FREE char *why =
		output_file_explain_error(error, "name a file in a folder that you can write to");

	log_error("cannot write %s: %s", path, why);
}
