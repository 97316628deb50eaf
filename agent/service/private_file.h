// SPDX-License-Identifier: Apache-2.0
/* Files that hold readings, which only the daemon's user and group may see. These calls block. */
#pragma once

#include "base/bytes.h"

#define PRIVATE_FILE_MODE 0640

enum durability {
	VOLATILE,
	DURABLE,
};

/* A reader sees the old content or the new, never a part. `draft` is a free name beside `path`. */
int private_file_replace(const char *path, const char *draft, const struct bytes *content,
			 enum durability durability);
/* Makes the file's name outlive a power cut. */
void private_file_sync_folder(const char *path);
/* What the user can do about a write that failed so, or `otherwise`. */
const char *private_file_cure(int error, const char *otherwise);
