// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/client_sink.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Running out of descriptors or threads is temporary, so retry instead of ending the recording. */
#define RETRY_NS (100 * NS_PER_MS)

enum {
	BLOCK_SIZE = 64 * 1024,
	MAX_WAITING = 2 * 1024 * 1024,
	/* A client that reads nothing for this long is considered stuck. */
	TIMEOUT_S = 10,
};

static void continue_writing(struct client_sink *self);

static bool has_stopped_reading(unsigned seconds)
{
	return seconds >= TIMEOUT_S;
}

static int write_to_client(struct write_job *job)
{
	return write_with_timeout(job->fd, job->data.data, job->data.size, has_stopped_reading);
}

static void on_write_finished(struct file_writer *writer, const struct write_job *job)
{
	struct client_sink *self = CONTAINER_OF(writer, struct client_sink, writer);

	self->error = job->error;
	self->written += job->data.size;
	continue_writing(self);
}

static bool start_background_write(struct client_sink *self)
{
	int fd = fcntl(self->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return false;

	struct write_job *job = xcalloc(1, sizeof(*job));

	*job = (struct write_job){ write_to_client, bytes_move_out(&self->waiting), fd,
				   .return_to = &self->waiting };
	return file_writer_start(&self->writer, job) == 0;
}

static bool has_failed_or_finished(const struct client_sink *self)
{
	return self->error || (self->closing && !self->writer.task && !self->waiting.size);
}

static void continue_writing(struct client_sink *self)
{
	if (!self->writer.task && !self->error && self->waiting.size &&
	    !start_background_write(self))
		self->timer.deadline_ns = now_ns() + RETRY_NS;
	if (has_failed_or_finished(self))
		self->timer.deadline_ns = 0;
}

static int queue_block_for_client(struct sink *sink, const struct block *block)
{
	struct client_sink *self = CONTAINER_OF(sink, struct client_sink, sink);

	if (self->error)
		return self->error;
	if (self->waiting.size + block->size > MAX_WAITING && !self->unbounded)
		return -ENOBUFS;
	bytes_append(&self->waiting, block->data, block->size);
	continue_writing(self);
	return 0;
}

static void retry_write_or_report_end(struct watch *watch)
{
	struct client_sink *self = CONTAINER_OF(watch, struct client_sink, timer);

	if (!has_failed_or_finished(self)) {
		continue_writing(self);
		return;
	}
	loop_remove(watch);
	self->ended(self);
}

int client_sink_open(struct client_sink *self, struct loop *loop, int fd,
		     void (*ended)(struct client_sink *self))
{
	int flags = fcntl(fd, F_GETFL);

	*self = (struct client_sink){ { queue_block_for_client, FRAMING_FILE, BLOCK_SIZE },
				      { loop, on_write_finished },
				      ended,
				      .fd = -1 };
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	self->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (self->fd < 0)
		return -errno;
	loop_add(loop, &self->timer, -1, retry_write_or_report_end);
	return 0;
}

void client_sink_close(struct client_sink *self, struct bytes last)
{
	if (last.data) {
		bytes_done(&self->waiting);
		self->waiting = last;
	}
	self->closing = true;
	continue_writing(self);
}

void client_sink_done(struct client_sink *self)
{
	file_writer_done(&self->writer);
	loop_remove(&self->timer);
	close_descriptor(&self->fd);
	bytes_done(&self->waiting);
}
