// SPDX-License-Identifier: Apache-2.0
/* Replaces and removes the metrics file, and never any other. These calls block. */
#pragma once

#include <sys/stat.h>

#include "base/bytes.h"

/* What was written last. Zeroed, nothing was. */
struct metrics_file {
	struct stat status;
	/* That write replaced an empty file, or the metrics of another run. */
	bool replaced_leftover;
};

/* Returns -EEXIST if some other file is there. */
int metrics_file_write(struct metrics_file *last, const char *path, const struct bytes *text);
/* A link to it stays. */
void metrics_file_remove(const struct metrics_file *last, const char *path);
