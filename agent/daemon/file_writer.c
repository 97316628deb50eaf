// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/file_writer.h"

#include <errno.h>

#include "base/log.h"
#include "base/text.h"

static void job_run(void *data)
{
	struct write_job *job = data;

	job->return_to = NULL;
	job->error = job->write(job);
}

static void job_done(void *owner, void *job)
{
	struct file_writer *writer = owner;

	writer->task = NULL;
	writer->done(writer, job);
}

static void job_release(void *data)
{
	struct write_job *job = data;

	if (job->return_to)
		*job->return_to = bytes_move_out(&job->data);
	bytes_done(&job->data);
	close_descriptor(&job->fd);
	free(job->folder);
	free(job->path);
	free(job);
}

int file_writer_start(struct file_writer *writer, struct write_job *job)
{
	static const struct task_ops ops = { job_run, job_done, job_release };

	writer->task = task_start(writer->loop, &ops, writer, job);
	return writer->task ? 0 : -errno;
}

void file_writer_done(struct file_writer *writer)
{
	task_abandon(writer->task);
	writer->task = NULL;
	file_writer_clear_error(writer);
}

void file_writer_set_error(struct file_writer *writer, const char *format, ...)
{
	AUTO_FREE char *previous = writer->error;

	writer->error = FORMAT_ARGS(format);
	if (!text_equal(previous, writer->error))
		log_event(LOG_ERR, "write_failed", NULL, "%s", writer->error);
}

void file_writer_clear_error(struct file_writer *writer)
{
	free(writer->error);
	writer->error = NULL;
}
