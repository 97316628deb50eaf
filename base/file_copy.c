// SPDX-License-Identifier: Apache-2.0
#include "base/file_copy.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "base/bytes.h"

#define COPY_SIZE ((off_t)64 * 1024)

int file_copy_range(int from, int to, off_t start, off_t end)
{
	AUTO_FREE char *buffer = xcalloc(COPY_SIZE, 1);
	int error = lseek(to, start, SEEK_SET) < 0 ? -errno : 0;

	for (ssize_t count = 0; !error && start < end; start += count) {
		count = pread(from, buffer, (size_t)MIN(COPY_SIZE, end - start), start);
		error = count > 0 ? write_all(to, buffer, (size_t)count) : count ? -errno : -EIO;
	}
	return error;
}

/* Extended attributes include the ACL and the security label. */
static void copy_extended_attributes(const char *path, int fd)
{
	AUTO_FREE char *names = xcalloc(XATTR_LIST_MAX, 1);
	AUTO_FREE char *value = xcalloc(XATTR_SIZE_MAX, 1);
	ssize_t length = listxattr(path, names, XATTR_LIST_MAX);

	/* The new file may have inherited a default ACL that the old file does not have. */
	fremovexattr(fd, "system.posix_acl_access");
	for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
		ssize_t size = getxattr(path, names + at, value, XATTR_SIZE_MAX);

		if (size >= 0)
			fsetxattr(fd, names + at, value, (size_t)size, 0);
	}
}

bool file_copy_metadata(int fd, const char *path, const struct stat *old)
{
	struct stat status;

	copy_extended_attributes(path, fd);
	(void)fchmod(fd, old->st_mode & 0777);
	return (fstat(fd, &status) == 0 && status.st_uid == old->st_uid &&
		status.st_gid == old->st_gid) ||
	       fchown(fd, old->st_uid, old->st_gid) == 0;
}
