// SPDX-License-Identifier: Apache-2.0
/* Temporary files: those that later replace an output file, and scratch files. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* It uses O_TMPFILE if possible. */
struct temp_file {
	/* The temporary name, which exists on disk only if `named` is true. */
	char *path;
	bool named;
};

/*
 * Returns a read-write descriptor, or a negative errno. If `name` is NULL, the file gets a random
 * name and is deleted on a fatal signal; a process can have only one such file at a time.
 */
int temp_file_open(struct temp_file *temp, const char *folder, const char *name, mode_t mode);
/* Creates an empty file under the temporary name. Returns a descriptor or a negative errno. */
int temp_file_create(struct temp_file *temp, mode_t mode);
/* Links the file to its temporary name, unless it already has that name. */
int temp_file_link(struct temp_file *temp, int fd);
/* Renames the temporary file to `path`, replacing any file there. */
int temp_file_rename(struct temp_file *temp, int fd, const char *path);
/* Unlinks the temporary name and frees it. The struct may be zeroed. */
void temp_file_done(struct temp_file *temp);
/* Returns "/proc/self/fd/N", which the caller frees, or NULL if /proc is not mounted. */
char *descriptor_path(int fd);

/* Returns $TMPDIR or /var/tmp. The default is not /tmp, since that is often in RAM. */
const char *scratch_folder(void);
/* Opens an unlinked temporary file in that folder. Returns a descriptor or a negative errno. */
int scratch_open(void);
/* Returns the error of a temporary file, and logs it unless it is 0. */
int scratch_check(int error);
