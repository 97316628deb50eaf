// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/flight_rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/output_file.h"
#include "proto/write/flight_format.h"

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
	return output_file_explain(error, "name a file in a folder that the daemon can write to");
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
	if (length_of_run(previous) == -EEXIST)
		return xasprintf("something else is at %s; move it, or name another file",
				 previous);
	rotation->new_long = spare_long_run(path, previous);
	rotation->new_previous = rename(path, previous) == 0;
	return rotation->new_previous ? NULL : describe(-errno);
}

struct flight_rotation flight_rotate(const char *path)
{
	struct flight_rotation rotation = { .fd = -1 };
	int error = output_path_resolve(path, true, &rotation.path);

	rotation.problem = error ? describe(error) : set_aside(rotation.path, &rotation);
	if (rotation.problem)
		return rotation;

	int fd = output_file_open_private(rotation.path);

	if (fd < 0) {
		rotation.problem = describe(fd);
		return rotation;
	}
	flock(fd, LOCK_EX | LOCK_NB);
	rotation.fd = fd;
	return rotation;
}
