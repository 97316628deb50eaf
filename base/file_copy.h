// SPDX-License-Identifier: Apache-2.0
/* Makes one open file like another. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* The bytes keep their offsets, and `to` is left at `end`. */
int file_copy_range(int from, int to, off_t start, off_t end);
/* Copies mode, owner and extended attributes from `path`. Returns false if the owner is refused. */
bool file_copy_metadata(int fd, const char *path, const struct stat *old);
