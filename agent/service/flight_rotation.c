// SPDX-License-Identifier: Apache-2.0
#include "agent/service/flight_rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agent/service/private_file.h"
#include "base/alloc.h"
#include "proto/flight_format.h"

/* About five minutes. Runs are measured in records, since a board's date may be wrong. */
#define LONG_RUN_RECORDS 300

static bool is_flight_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && flight_file_is_ours(fd);
}

/* All long runs count as equal. 0 if no file is there, and negative if something else is. */
static int length_of_run(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	return is_flight_file(fd) ? (int)flight_file_count_records(fd, LONG_RUN_RECORDS) : -EEXIST;
}

/* The short runs of a boot loop must not push out the run that shows how it began. */
static bool spare_long_run(const char *path, const char *previous)
{
	AUTO_FREE char *spared = xasprintf("%s" FLIGHT_LONG, path);
	int length = length_of_run(previous), spared_length = length_of_run(spared);

	return spared_length >= 0 && length >= spared_length && length > length_of_run(path) &&
	       rename(previous, spared) == 0;
}

static char *describe(int error)
{
	return xasprintf("%s; %s", strerror(-error),
			 private_file_cure(error, "name a file in a folder that the daemon can "
						  "write to"));
}

/* Gives NULL, or what stands in the way. */
static char *set_aside(const char *path, struct flight_rotation *rotation)
{
	AUTO_FREE char *previous = xasprintf("%s" FLIGHT_PREVIOUS, path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? NULL : describe(-errno);
	if (!is_flight_file(fd))
		return xstrdup("something else is there; name another file");
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return xstrdup("another daemon uses it; name another file");
	/* An empty one must not push out the evidence of the run before. */
	if (lseek(fd, 0, SEEK_END) == 0)
		return NULL;
	rotation->new_long = spare_long_run(path, previous);
	rotation->new_previous = rename(path, previous) == 0;
	return rotation->new_previous ? NULL : describe(-errno);
}

struct flight_rotation flight_rotate(const char *path)
{
	struct flight_rotation rotation = { .fd = -1 };

	rotation.problem = set_aside(path, &rotation);
	if (rotation.problem)
		return rotation;
	rotation.fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, PRIVATE_FILE_MODE);
	if (rotation.fd < 0) {
		rotation.problem = describe(-errno);
		return rotation;
	}
	flock(rotation.fd, LOCK_EX | LOCK_NB);
	private_file_sync_folder(path);
	return rotation;
}
