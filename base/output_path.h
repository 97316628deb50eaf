// SPDX-License-Identifier: Apache-2.0
/* Resolves and inspects the path of an output file. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Error codes for output files, in addition to errno's. They are returned negated too. */
enum {
	OUTPUT_NOT_REGULAR = 1100,
	OUTPUT_FOREIGN_LINK,
	OUTPUT_GONE,
	OUTPUT_OTHER_WRITER,
	OUTPUT_NO_READER,
	OUTPUT_STALLED,
};

/*
 * Follows the symbolic links at the end of a path, even dangling ones, but stops at a link in
 * /proc. For a private file, each link must belong to root or to this user. The caller frees the
 * target.
 */
int output_path_resolve(const char *path, bool is_private, char **target);
/* Returns N if the resolved path is /proc/self/fd/N under any name, or else -1. */
int output_path_descriptor(const char *target);
/* Returns dirname(path), which the caller frees. */
char *output_path_folder(const char *path);
bool output_path_is_stdout(const char *path);
/* Whether writing to `path` would change `input`, under any name. "-" is stdout and stdin. */
bool output_path_is_input(const char *path, const char *input);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
