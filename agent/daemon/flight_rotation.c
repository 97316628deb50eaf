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

/* Records in a long run of the daemon, about five minutes. Dates may be wrong, so are not used. */
#define LONG_RUN_RECORDS 300

static bool is_flight_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && flight_file_is_ours(fd);
}

/*
 * Returns the number of records, at most LONG_RUN_RECORDS. Returns 0 if there is no file, and a
 * negative errno if it is unreadable or not a flight file.
 */
static int count_records_in_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	return is_flight_file(fd) ? (int)flight_file_count_records(fd, LONG_RUN_RECORDS) : -EEXIST;
}

/* Renames PATH.previous to PATH.long, so that a reboot loop cannot erase how the loop began. */
static bool keep_previous_file_if_longest(const char *path, const char *previous)
{
	AUTO_FREE char *long_path = xasprintf("%s" FLIGHT_LONG, path);
	int length = count_records_in_file(previous),
	    long_length = count_records_in_file(long_path);

	return long_length >= 0 && length >= long_length && length > count_records_in_file(path) &&
	       rename(previous, long_path) == 0;
}

static char *explain_error(int error)
{
	return output_file_explain_error(error,
					 "name a file in a folder that the daemon can write to");
}

/* Returns NULL, or an error message that the caller frees. */
static char *rename_old_file(const char *path, struct flight_rotation *rotation)
{
	AUTO_FREE char *previous = xasprintf("%s" FLIGHT_PREVIOUS, path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? NULL : explain_error(-errno);
	if (!is_flight_file(fd))
		return xstrdup("something else is there; name another file");
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return xstrdup("another daemon uses it; name another file");
	/* An empty file must not replace the data of the run before it. */
	if (lseek(fd, 0, SEEK_END) == 0)
		return NULL;
	if (count_records_in_file(previous) == -EEXIST)
		return xasprintf("something else is at %s; move it, or name another file",
				 previous);
	rotation->new_long = keep_previous_file_if_longest(path, previous);
	rotation->new_previous = rename(path, previous) == 0;
	return rotation->new_previous ? NULL : explain_error(-errno);
}

struct flight_rotation flight_rotate_files(const char *path)
{
	struct flight_rotation rotation = { .fd = -1 };
	int error = output_path_resolve(path, true, &rotation.path);

	rotation.problem = error ? explain_error(error) : rename_old_file(rotation.path, &rotation);
	if (rotation.problem)
		return rotation;

	int fd = output_file_open_private(rotation.path);

	if (fd < 0) {
		rotation.problem = explain_error(fd);
		return rotation;
	}
	flock(fd, LOCK_EX | LOCK_NB);
	rotation.fd = fd;
	return rotation;
}
