// SPDX-License-Identifier: Apache-2.0
/*
 * All output files are written through this module. A regular file is first written as a temporary
 * file. To "publish" it is to give it its final name, which replaces any old file. Pipes, devices
 * and inherited descriptors are written directly. These calls block. docs/reference/files.md has
 * the rules.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/output_path.h"
#include "base/temp_file.h"

/* Pass NULL or a zeroed struct for a file that the user named on the command line. */
struct output_options {
	/*
	 * If set, the file is private: it must be regular, is replaced atomically, and is closed to
	 * other users. This text names the temporary file, so crashes leave only one.
	 */
	const char *private_name;
	/* Skips fsync, for a file that need not survive a power cut. */
	bool skip_sync;
	/* How long to wait for a FIFO's reader. 0 means no limit. */
	int64_t reader_timeout_ns;
};

struct output_file {
	struct output_options options;
	int fd;
	/* The first error, after which nothing more is written. */
	int error;
	/* Bytes written so far. */
	uint64_t size;
	/* The first bytes written, to detect that another program has overwritten the file. */
	uint8_t start[32];
	/* The final path, with links resolved. NULL for a pipe, device or inherited descriptor. */
	char *path;
	/* `fd` is a regular file, whether we opened it or inherited it. */
	bool is_regular;
	struct temp_file temp;
	/* Copy the data into the old file, since a rename would fail or change the owner. */
	bool in_place;
	bool published;
	/* Set on closing: the path names a regular file that holds what was written. */
	bool exists;
};

/* "-" is standard output. On failure there is nothing to close. */
int output_file_open(struct output_file *file, const char *path,
		     const struct output_options *options);
/* A regular file gets all of the data or none. On a full pipe, blocks until a signal is pending. */
int output_file_write(struct output_file *file, const void *data, size_t size);
/* Writes what a pipe takes without waiting, and returns how much that was. */
size_t output_file_write_nonblocking(struct output_file *file, const void *data, size_t size);
/* Moves the temporary file to the final path now. Later writes still go into that file. */
int output_file_publish(struct output_file *file);
/* Closes the file, and deletes it if it never got its final name. Returns the first error. */
int output_file_close(struct output_file *file);
/* Syncs a finished file, gives it its final name, and closes it. */
int output_file_commit(struct output_file *file);
/* Writes a whole file in one call: opens it, writes the data, and commits it. */
int output_file_save(const char *path, const void *data, size_t size,
		     const struct output_options *options);

/* Returns a path for reading an open regular file back. The caller frees it. */
char *output_file_path_for_reading(const struct output_file *file);
/* Opens or creates the file itself, with mode 0640. The path must not be a symbolic link. */
int output_file_open_private(const char *path);
/* Returns "CAUSE; HINT", which the caller frees. `hint` is the default for unlisted errors. */
char *output_file_explain_error(int error, const char *hint);
/* Whether a blocked signal is waiting to end the program. */
bool output_is_interrupted(void);
/* Logs "cannot write PATH: CAUSE; HINT". */
void output_log_error(const char *path, int error);
