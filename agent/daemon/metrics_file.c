// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/metrics_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/output_file.h"
#include "base/text.h"

#define FIRST_WORDS "# HELP railtrace_"

static bool is_unchanged_since_our_write(const struct metrics_file *last, const struct stat *now)
{
	return is_same_file(&last->status, now) && last->status.st_size == now->st_size &&
	       memcmp(&last->status.st_mtim, &now->st_mtim, sizeof(now->st_mtim)) == 0;
}

/* Accepts a file left by an earlier run: our metrics, or an empty file after a power cut. */
static int check_file_is_ours_or_empty(const char *target)
{
	char start[sizeof(FIRST_WORDS)] = "";
	AUTO_CLOSE int fd = open(target, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	ssize_t count = fd < 0 ? -1 : read(fd, start, sizeof(start) - 1);

	if (count < 0)
		return -errno;
	return !count || strcmp(start, FIRST_WORDS) == 0 ? 0 : -EEXIST;
}

int metrics_file_write(struct metrics_file *last, const char *path, const struct bytes *text)
{
	AUTO_FREE char *target = NULL;
	struct stat status;
	int error = output_path_resolve(path, true, &target);

	if (error)
		return error;
	last->replaced_leftover = lstat(target, &status) == 0 && S_ISREG(status.st_mode) &&
				  !is_unchanged_since_our_write(last, &status);
	error = last->replaced_leftover ? check_file_is_ours_or_empty(target) : 0;
	if (error)
		return error;
	error = output_file_save(target, text->data, text->size,
				 &(struct output_options){ .private_name = path_file_name(target),
							   .skip_sync = true });
	if (!error)
		lstat(target, &last->status);
	return error;
}

void metrics_file_remove(const struct metrics_file *last, const char *path)
{
	AUTO_FREE char *target = NULL;
	struct stat status;

	if (output_path_resolve(path, true, &target) == 0 && lstat(target, &status) == 0 &&
	    is_unchanged_since_our_write(last, &status))
		unlink(target);
}
