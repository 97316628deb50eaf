// SPDX-License-Identifier: Apache-2.0
/* `list --save`: a copy of the meters' part of /sys, which --sysfs can replay. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/analysis/common/findings.h"

/* `folder` must be new or empty. On failure it logs why, and leaves nothing behind. */
bool save_meters(const char *sysfs, const char *folder);

/* The rest is for this folder's files. */

struct saved_entry {
	/* Below the root, with no link on the way. */
	char *path;
	/* With the type: a folder, a file or a link. */
	mode_t mode;
	/* A file's content or a link's target, with a terminator. */
	char *data;
	size_t size;
	/* It is not to be written. */
	bool dropped;
};

/* A folder comes before its content. Zeroed, it is empty. */
struct saved_tree {
	struct saved_entry *entries;
	size_t count, capacity;
	size_t device_count;
	/* Each attribute that is saved empty for want of a value, with the cause. */
	struct warnings unread;
};

/* `root` has no links in it. The serial numbers are still in the result. */
void saved_tree_read(struct saved_tree *tree, const char *root);
/* Drops the files that hold serial numbers, and replaces those in names and texts. */
void saved_tree_remove_serials(struct saved_tree *tree);
