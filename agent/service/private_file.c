// SPDX-License-Identifier: Apache-2.0
#include "agent/service/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

#include "base/alloc.h"

void private_file_sync_folder(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		fsync(fd);
}

int private_file_replace(const char *path, const char *draft, const struct bytes *content,
			 enum durability durability)
{
	/* A crash may have left one. */
	unlink(draft);

	AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);

	if (fd < 0)
		return -errno;

	int error = write_all(fd, content->data, content->size);

	if (!error && ((durability == DURABLE && fdatasync(fd) < 0) || rename(draft, path) < 0))
		error = -errno;
	if (error)
		unlink(draft);
	else if (durability == DURABLE)
		private_file_sync_folder(path);
	return error;
}

const char *private_file_cure(int error, const char *otherwise)
{
	if (error == -ENOSPC || error == -EDQUOT)
		return "free some space";
	return error == -EMFILE ? "raise the limit on open files" : otherwise;
}
