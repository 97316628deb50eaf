// SPDX-License-Identifier: Apache-2.0
/* `list --save`: a copy of the meters' part of /sys, which --sysfs can replay. */
#pragma once

#include <stdbool.h>

/* Copies the meters' files to a new or empty `folder`. On failure, logs why and leaves no files. */
bool save_meters(const char *sysfs, const char *folder);
