// SPDX-License-Identifier: Apache-2.0
/* An in-memory copy of everything in sysfs that meter discovery looks at. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/warnings.h"

struct saved_entry {
	/* Relative to the root. None of its folders is a symlink. */
	char *path;
	/* Includes the file type: folder, regular file or symlink. */
	mode_t mode;
	/* A file's content or a symlink's target, NUL-terminated. */
	char *data;
	size_t size;
	/* Leave this entry out when writing the copy. */
	bool dropped;
};

/* Each folder comes before its content. A zeroed struct is an empty tree. */
struct saved_tree {
	struct saved_entry *entries;
	size_t count, capacity;
	size_t device_count;
	/* "PATH: REASON" for each attribute that could not be read, and is saved as empty. */
	struct warnings unread;
};

/* `root` must contain no symlinks. The result still holds serial numbers. */
void saved_tree_read(struct saved_tree *tree, const char *root);
