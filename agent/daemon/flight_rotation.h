// SPDX-License-Identifier: Apache-2.0
/* Creates a new flight file, and renames those of earlier runs. May block on the disk. */
#pragma once

#include <stdbool.h>

#define FLIGHT_PREVIOUS ".previous"
#define FLIGHT_LONG ".long"

struct flight_rotation {
	/* The new file, empty and locked, or -1. */
	int fd;
	/* The error message or NULL, and the path with links resolved. The caller frees both. */
	char *problem, *path;
	/* Whether a file was renamed to PATH.previous, and to PATH.long. */
	bool new_previous, new_long;
};

/* Renames PATH to PATH.previous, after moving that to PATH.long if its run was longer. */
struct flight_rotation flight_rotate_files(const char *path);
