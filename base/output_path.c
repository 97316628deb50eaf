// SPDX-License-Identifier: Apache-2.0
#include "base/output_path.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/text.h"

/* The most symbolic links to follow, which is also the kernel's limit. */
#define MAX_LINKS 40

char *output_path_folder(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

/* A link in /proc refers to an open file, and its text may not be a usable path. */
static bool is_in_proc(const char *folder)
{
	struct statfs status;

	return statfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Reading a link ourselves bypasses fs.protected_symlinks, so this applies the same rule. */
static bool is_symlink_safe_to_follow(const struct stat *link, const char *folder, bool is_private)
{
	const mode_t shared = S_ISVTX | S_IWOTH;
	struct stat status;

	if (link->st_uid == geteuid() || link->st_uid == 0)
		return true;
	return !is_private && stat(folder, &status) == 0 &&
	       ((status.st_mode & shared) != shared || status.st_uid == link->st_uid);
}

int output_path_resolve(const char *path, bool is_private, char **target)
{
	AUTO_FREE char *current = xstrdup(path);

	for (int links = 0; links < MAX_LINKS; links++) {
		AUTO_FREE char *folder = output_path_folder(current);
		char text[PATH_MAX + 1] = "";
		struct stat status;

		if (lstat(current, &status) < 0 || !S_ISLNK(status.st_mode) || is_in_proc(folder) ||
		    readlink(current, text, PATH_MAX) < 0) {
			*target = xstrdup(current);
			return 0;
		}
		if (!is_symlink_safe_to_follow(&status, folder, is_private))
			return -OUTPUT_FOREIGN_LINK;
		free(current);
		current = *text == '/' ? xstrdup(text) : xasprintf("%s/%s", folder, text);
	}
	return -ELOOP;
}

int output_path_descriptor(const char *target)
{
	AUTO_FREE char *folder = output_path_folder(target);
	AUTO_FREE char *real = realpath(folder, NULL);
	AUTO_FREE char *own = realpath("/proc/self/fd", NULL);
	const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
	char *end;
	long number = strtol(name, &end, 10);

	return text_equal(real, own) && end > name && !*end && number >= 0 && number <= INT_MAX
		       ? (int)number
		       : -1;
}

static bool stat_path_or_standard_stream(const char *path, int standard_fd, struct stat *status)
{
	return (text_equal(path, "-") ? fstat(standard_fd, status) : stat(path, status)) == 0;
}

bool output_path_is_stdout(const char *path)
{
	AUTO_FREE char *target = NULL;
	struct stat named, out;

	if (text_equal(path, "-"))
		return true;
	if (stat(path, &named) < 0 || fstat(STDOUT_FILENO, &out) < 0 || !is_same_file(&named, &out))
		return false;
	/* If stdout is /dev/null, naming /dev/null still does not mean stdout. */
	return !S_ISCHR(out.st_mode) || (output_path_resolve(path, false, &target) == 0 &&
					 output_path_descriptor(target) == STDOUT_FILENO);
}

bool output_path_is_input(const char *path, const char *input)
{
	struct stat out, in;

	/* A terminal or a socket can safely be both input and output. */
	return stat_path_or_standard_stream(path, STDOUT_FILENO, &out) &&
	       stat_path_or_standard_stream(input, STDIN_FILENO, &in) && is_same_file(&out, &in) &&
	       !S_ISCHR(out.st_mode) && !S_ISSOCK(out.st_mode);
}
