// SPDX-License-Identifier: Apache-2.0
/* Copies a file's content and metadata to another open file. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Copies the bytes from `start` to `end`, to the same offsets. Leaves `to` positioned at `end`. */
int file_copy_range(int from, int to, off_t start, off_t end);
/* Copies mode, owner and extended attributes from `path`. Returns false if chown fails. */
bool file_copy_metadata(int fd, const char *path, const struct stat *old);
