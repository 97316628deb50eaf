// SPDX-License-Identifier: Apache-2.0
/* An output file before it is published. It has no name, where the file system allows that. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct output_draft {
	/* The temporary name that it has, or gets when it needs one. */
	char *path;
	bool named;
};

/*
 * Returns a descriptor for reading and writing, or an error. With a NULL `name` it gets a random
 * one, and a fatal signal removes it; a process has one such draft at a time.
 */
int output_draft_open(struct output_draft *draft, const char *folder, const char *name,
		      mode_t mode);
/* Starts an unnamed one afresh, as an empty file under its temporary name. Returns as above. */
int output_draft_create(struct output_draft *draft, mode_t mode);
/* Gives it its temporary name, if it has none yet. */
int output_draft_link(struct output_draft *draft, int fd);
/* Moves it to `path`, in place of any file there. */
int output_draft_rename(struct output_draft *draft, int fd, const char *path);
/* Removes its temporary name. Takes a zeroed one. */
void output_draft_done(struct output_draft *draft);
/* The name of a descriptor in /proc, for the caller to free, or NULL if that is not mounted. */
char *descriptor_path(int fd);
