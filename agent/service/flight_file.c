// SPDX-License-Identifier: Apache-2.0
#include "agent/service/flight_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "agent/core/task.h"
#include "agent/service/private_file.h"
#include "base/clock.h"
#include "base/log.h"
#include "proto/flight_format.h"

#define SECONDS_A_DAY 86400.0
/* The most that the budget saves up, and so the most that one write holds. */
#define BURST_BYTES ((size_t)128 * 1024)

struct flight_file {
	struct loop *loop;
	char *path;
	int fd;
	size_t size, offset, burst;
	uint64_t sequence, written;

	struct bytes waiting;
	struct task *writing;
	double bytes_a_second, allowance;
	int64_t allowance_ns;
	bool finishing, skip_told;
	int last_error;
};

struct record_write {
	int fd, error;
	size_t offset;
	struct bytes record;
};

static void write_if_allowed(struct flight_file *file);

static void write_run(void *job)
{
	struct record_write *write = job;

	if (lseek(write->fd, (off_t)write->offset, SEEK_SET) < 0)
		write->error = -errno;
	else
		write->error = write_all(write->fd, write->record.data, write->record.size);
	if (!write->error && fdatasync(write->fd) < 0)
		write->error = -errno;
}

static void note_outcome(struct flight_file *file, int error)
{
	if (error && error != file->last_error)
		log_event(LOG_ERR, "write_failed", NULL,
			  "cannot write %s: %s; the flight recorder goes on in memory", file->path,
			  strerror(-error));
	file->last_error = error;
}

static void write_done(void *owner, void *job)
{
	struct flight_file *file = owner;

	note_outcome(file, ((struct record_write *)job)->error);
	file->writing = NULL;
	if (file->finishing)
		write_if_allowed(file);
}

static void write_release(void *job)
{
	struct record_write *write = job;

	close_descriptor(&write->fd);
	bytes_done(&write->record);
	free(write);
}

static void write_if_allowed(struct flight_file *file)
{
	static const struct task_ops ops = { write_run, write_done, write_release };
	size_t size = flight_record_size(file->waiting.size);
	int64_t now = now_ns();

	file->allowance = MIN(file->allowance + seconds_from_ns(now - file->allowance_ns) *
							file->bytes_a_second,
			      (double)file->burst);
	file->allowance_ns = now;
	if (file->writing || !file->waiting.size ||
	    (file->allowance < (double)size && !file->finishing))
		return;
	if (file->offset + size > file->size)
		file->offset = 0;

	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd >= 0) {
		struct record_write *write = xcalloc(1, sizeof(*write));

		*write = (struct record_write){ fd, .offset = file->offset };
		write->record = flight_record_encode(file->sequence, &file->waiting);
		file->writing = task_start(file->loop, &ops, file, write);
	}
	/* The blocks stay, and go out with the next. */
	if (!file->writing) {
		note_outcome(file, -errno);
		return;
	}
	file->sequence++;
	file->waiting.size = 0;
	file->allowance -= (double)size;
	file->offset += size;
	file->written += size;
}

void flight_file_add(struct flight_file *file, const struct block *block)
{
	/* It is the last moments that matter, so the older blocks give way. */
	if (flight_record_size(file->waiting.size + block->size) > file->burst) {
		file->waiting.size = 0;
		/* The missing number shows the hole. */
		file->sequence++;
		if (!file->skip_told)
			log_warning(
				"%s will have holes: the flight recorder outruns its write_budget "
				"or the disk; raise that, or record fewer rails or more slowly",
				file->path);
		file->skip_told = true;
	}
	bytes_append(&file->waiting, block->data, block->size);
	write_if_allowed(file);
}

void flight_file_finish(struct flight_file *file)
{
	file->finishing = true;
	write_if_allowed(file);
}

/* Gives NULL, or what stands in the way. */
static const char *set_aside(const char *path)
{
	AUTO_FREE char *previous = xasprintf("%s.previous", path);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? NULL : strerror(errno);
	if (!S_ISREG(status.st_mode) || !flight_file_is_ours(fd))
		return "something else is there; name another file";
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return "another daemon uses it; name another file";
	/* An empty one must not push out the evidence of the run before. */
	if (!status.st_size)
		return NULL;
	if (rename(path, previous) < 0)
		return strerror(errno);
	log_info("the last run's flight recorder is in %s; 'railtrace snapshot --from' makes a "
		 "trace of it",
		 previous);
	return NULL;
}

void flight_file_configure(struct flight_file *file, const struct flight_config *config)
{
	if ((size_t)config->size < file->size && ftruncate(file->fd, (off_t)config->size) < 0)
		log_warning("cannot shrink %s: %s", file->path, strerror(errno));
	file->size = (size_t)config->size;
	file->burst = MIN(BURST_BYTES, file->size / 2);
	file->bytes_a_second = (double)config->write_budget / SECONDS_A_DAY;
}

struct flight_file *flight_file_open(struct loop *loop, const struct flight_config *config)
{
	const char *problem = set_aside(config->file);
	int fd = problem ? -1
			 : open(config->file, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
				PRIVATE_FILE_MODE);

	if (fd < 0) {
		log_event(LOG_ERR, "write_failed", NULL,
			  "the flight recorder stays in memory, since it cannot use %s: %s",
			  config->file, problem ?: strerror(errno));
		return NULL;
	}
	flock(fd, LOCK_EX | LOCK_NB);
	private_file_sync_folder(config->file);

	struct flight_file *file = xcalloc(1, sizeof(*file));

	*file = (struct flight_file){
		.loop = loop,
		.path = xstrdup(config->file),
		.fd = fd,
		.allowance_ns = now_ns(),
	};
	flight_file_configure(file, config);
	file->allowance = (double)file->burst;
	return file;
}

void flight_file_free(struct flight_file *file)
{
	if (!file)
		return;
	task_abandon(file->writing);
	/* A write that is left running holds the same lock. */
	flock(file->fd, LOCK_UN);
	close(file->fd);
	bytes_done(&file->waiting);
	free(file->path);
	free(file);
}

uint64_t flight_file_bytes_written(const struct flight_file *file)
{
	return file->written;
}
