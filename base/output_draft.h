// SPDX-License-Identifier: Apache-2.0
/*
 * A draft is a temporary file that later replaces the output file. It uses O_TMPFILE if possible.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct output_draft {
	/* The temporary name, which exists on disk only if `named` is true. */
	char *path;
	bool named;
};

/*
 * Returns a read-write descriptor, or a negative errno. If `name` is NULL, the draft gets a random
 * name and is deleted on a fatal signal; a process can have only one such draft at a time.
 */
int output_draft_open(struct output_draft *draft, const char *folder, const char *name,
		      mode_t mode);
/* Creates a new, empty file under the draft's temporary name. Returns the same as above. */
int output_draft_create(struct output_draft *draft, mode_t mode);
/* Links the draft's file to its temporary name, unless it already has that name. */
int output_draft_link(struct output_draft *draft, int fd);
/* Renames the draft to `path`, replacing any file there. */
int output_draft_rename(struct output_draft *draft, int fd, const char *path);
/* Unlinks the temporary name and frees it. The draft may be zeroed. */
void output_draft_done(struct output_draft *draft);
/* Returns "/proc/self/fd/N", which the caller frees, or NULL if /proc is not mounted. */
char *descriptor_path(int fd);
