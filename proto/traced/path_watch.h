// SPDX-License-Identifier: Apache-2.0
/* Waits for files to appear, through inotify. */
#pragma once

#include <stdbool.h>

/*
 * Makes `*fd` readable when one of the paths may have appeared. The list ends with NULL. `*fd` is
 * -1 at first, and the caller closes it. Returns true if it is safe to wait: every path is watched,
 * and nothing has happened since the last call.
 */
bool path_watch_update(int *fd, const char *const *paths);
