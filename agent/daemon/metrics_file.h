// SPDX-License-Identifier: Apache-2.0
/* Replaces and removes the metrics file, but never a file of another program. May block. */
#pragma once

#include <sys/stat.h>

#include "base/bytes.h"

/* Identifies the file that was written last. Zeroed before the first write. */
struct metrics_file {
	struct stat status;
	/* The last write replaced an empty file, or the metrics of an earlier run. */
	bool replaced_leftover;
};

/* Returns -EEXIST if another program's file is at that path. */
int metrics_file_write(struct metrics_file *last, const char *path, const struct bytes *text);
/* If `path` is a symbolic link, removes its target and keeps the link. */
void metrics_file_remove(const struct metrics_file *last, const char *path);
