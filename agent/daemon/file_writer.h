// SPDX-License-Identifier: Apache-2.0
/* Writes to a file on another thread, so that a slow disk or reader cannot block the main loop. */
#pragma once

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/task.h"

/* One write. The caller may extend it by making it the first member of a larger struct. */
struct write_job {
	/* Runs on the task's thread, and returns 0 or a negative errno. */
	int (*write)(struct write_job *job);
	/* The job owns these. The strings may be NULL, and `fd` may be -1. */
	struct bytes data;
	int fd;
	char *folder, *path;
	/* Optional. If the thread cannot be started, `data` is moved here and not freed. */
	struct bytes *return_to;
	int error;
};

struct file_writer {
	struct loop *loop;
	/* Called from the main loop after each write. */
	void (*done)(struct file_writer *writer, const struct write_job *job);
	/* NULL unless a task is running. */
	struct task *task;
	/* The message of the current failure, which `railtrace status` shows, or NULL. */
	char *error;
};

/* Takes ownership of the heap-allocated job. If it returns an error, `done` is not called. */
int file_writer_start(struct file_writer *writer, struct write_job *job);
/* A running write continues, but `done` is not called for it. */
void file_writer_done(struct file_writer *writer);

/* Stores an error message, and logs it unless it is the same as the stored one. */
void file_writer_set_error(struct file_writer *writer, const char *format, ...) PRINTF(2, 3);
void file_writer_clear_error(struct file_writer *writer);
