// SPDX-License-Identifier: Apache-2.0
/*
 * Opens every output file. A regular file is written as a draft, and an older file stays as it is
 * until the draft is published. Pipes, devices and inherited descriptors are written directly.
 * These calls block. docs/reference/files.md has the rules.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/output_draft.h"
#include "base/output_path.h"

/* Zeroed or NULL for a file that the user named on the command line. */
struct output_options {
	/*
	 * Makes it one of the daemon's files: regular, replaced atomically, and closed to other
	 * users. The draft is named after this text, so that crashes cannot pile drafts up.
	 */
	const char *private_name;
	/* For a file that need not outlive a power cut. */
	bool skip_sync;
	/* How long a FIFO may have no reader. 0 is no limit. */
	int64_t reader_timeout_ns;
};

struct output_file {
	struct output_options options;
	int fd;
	/* The first error, after which nothing more is written. */
	int error;
	/* Bytes written so far. */
	uint64_t size;
	/* The first of them, to tell whether another program has overwritten the file. */
	uint8_t start[32];
	/* With links resolved. NULL for a pipe, a device or an inherited descriptor. */
	char *path;
	/* Also true of an inherited descriptor that is open on a regular file. */
	bool is_regular;
	struct output_draft draft;
	/* The draft gets copied into the older file, since a rename would fail or lose its owner.
	 */
	bool in_place;
	bool published;
	/* Set on closing: a regular file with what was written is at the path. */
	bool exists;
};

/* "-" is standard output. On failure there is nothing to close. */
int output_file_open(struct output_file *file, const char *path,
		     const struct output_options *options);
/* A regular file gets all of the data or none. A full pipe is waited for, until a signal comes. */
int output_file_write(struct output_file *file, const void *data, size_t size);
/* Writes what a pipe takes without waiting, and returns how much that was. */
size_t output_file_write_some(struct output_file *file, const void *data, size_t size);
/* Puts the file in its place now. Later writes go on into it. */
int output_file_publish(struct output_file *file);
/* Discards a file that was never published, and syncs one that was. Returns the first error. */
int output_file_close(struct output_file *file);
/* Syncs, publishes and closes a whole file that is not yet published. */
int output_file_commit(struct output_file *file);
/* Opens, writes and commits. */
int output_file_save(const char *path, const void *data, size_t size,
		     const struct output_options *options);

/* A name by which this process can read an open regular file back. The caller frees it. */
char *output_file_read_path(const struct output_file *file);
/* Opens or creates one of the daemon's files with no draft. Takes a resolved path. */
int output_file_open_private(const char *path);
/* "CAUSE; HINT" for the caller to free. `hint` is for errors that have none of their own. */
char *output_file_explain(int error, const char *hint);
/* Whether a blocked signal is waiting to end the program. */
bool output_is_interrupted(void);
/* Logs "cannot write PATH: CAUSE; HINT". */
void output_log_error(const char *path, int error);
