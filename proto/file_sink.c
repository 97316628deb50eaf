// SPDX-License-Identifier: Apache-2.0
#include "proto/file_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "proto/deflater.h"

enum {
	BLOCK_SIZE = 64 * 1024
};

/* These are blocked while recording, so they cannot themselves end a write that waits. */
static bool is_told_to_end(unsigned seconds)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP);
}

static int file_write(struct sink *sink, const struct block *block)
{
	struct file_sink *file = CONTAINER_OF(sink, struct file_sink, sink);

	if (file->error)
		return file->error;
	if (file->deflater)
		block = deflater_pack(file->deflater, block);
	file->error = file->path
			      ? write_all(file->fd, block->data, block->size)
			      : write_patiently(file->fd, block->data, block->size, is_told_to_end);
	if (!file->error)
		file->size += block->size;
	/* Takes back the part that fitted, so that the trace stays whole. */
	else if (file->path && ftruncate(file->fd, (off_t)file->size) < 0)
		file->error = -errno;
	return file->error;
}

static int open_beside(struct file_sink *file, const char *path, const struct stat *old)
{
	if (old && access(path, W_OK) < 0)
		return -errno;

	/* Through a symbolic link, it is the target that gets replaced. */
	char *target = realpath(path, NULL) ?: xasprintf("%s", path);
	char *temporary =
		xasprintf("%.*s.railtrace-XXXXXX", (int)(basename(target) - target), target);
	mode_t mask = umask(0);

	umask(mask);
	file->fd = mkostemp(temporary, O_CLOEXEC);
	if (file->fd < 0) {
		int error = -errno;

		free(target);
		free(temporary);
		return error;
	}
	(void)fchmod(file->fd, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
	file->path = target;
	file->temporary_path = temporary;
	return 0;
}

int file_sink_open(struct file_sink *file, const char *path)
{
	struct stat old;

	*file = (struct file_sink){ .sink = { file_write, FRAMING_FILE, BLOCK_SIZE } };
	if (text_equal(path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (stat(path, &old) < 0)
		return errno == ENOENT && *path ? open_beside(file, path, NULL) : -errno;
	else if (S_ISREG(old.st_mode))
		return open_beside(file, path, &old);
	else
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return file->fd < 0 ? -errno : 0;
}

void file_sink_compress(struct file_sink *file)
{
	file->deflater = deflater_new(file->sink.block_size);
}

int file_sink_publish(struct file_sink *file)
{
	if (file->error || !file->temporary_path)
		return file->error;
	if (rename(file->temporary_path, file->path) < 0)
		return file->error = -errno;
	free(file->temporary_path);
	file->temporary_path = NULL;
	return 0;
}

int file_sink_close(struct file_sink *file)
{
	/* Some file systems only now find that they are full. */
	if (file->temporary_path)
		unlink(file->temporary_path);
	else if (file->path && fdatasync(file->fd) < 0 && errno != EINVAL)
		file->error = file->error ?: -errno;
	if (close(file->fd) < 0)
		file->error = file->error ?: -errno;
	free(file->path);
	free(file->temporary_path);
	deflater_free(file->deflater);
	file->path = file->temporary_path = NULL;
	file->deflater = NULL;
	return file->error;
}
