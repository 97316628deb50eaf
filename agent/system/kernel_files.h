// SPDX-License-Identifier: Apache-2.0
/* Reads files and lists folders of /proc and /sys. What is missing or unreadable is skipped. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* Returns the file's trimmed text, which the caller frees. NULL if it is unreadable or blank. */
char *kernel_file_text(const char *format, ...) PRINTF(1, 2);
/* Returns the number in the file, or NAN. */
double kernel_file_number(const char *format, ...) PRINTF(1, 2);
/* Returns what to add to the time of a perf event, which ignores our time namespace. */
int64_t time_namespace_offset_ns(void);

typedef void folder_visitor(void *context, const char *path);
/* Visits the paths below `root` that match a shell pattern, such as "class/thermal/thermal_*". */
void kernel_folders_match(const char *root, const char *pattern, folder_visitor *visit,
			  void *context);
/* Visits `root` and every folder below it. It follows no link. */
void kernel_folders_walk(const char *root, folder_visitor *visit, void *context);
