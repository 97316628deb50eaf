// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/flight_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>

#include "agent/daemon/file_writer.h"
#include "agent/daemon/flight_rotation.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "proto/write/flight_format.h"

#define SECONDS_PER_DAY 86400.0
/* How much unused write budget can accumulate. This is also the largest record. */
#define BURST_BYTES ((size_t)128 * 1024)

struct flight_file {
	struct file_writer writer;
	const struct block_ring *ring;
	char *path;
	/* -1 until the file is open. */
	int fd;
	struct watch retry;
	struct backoff backoff;

	/* The file's size limit, the next record's offset, and the most write budget to save up. */
	size_t size, offset, burst;
	uint64_t sequence, written;
	struct bytes waiting;
	/* The write budget grows at this rate. It was `allowance` bytes at time `allowance_ns`. */
	double bytes_per_second, allowance;
	int64_t allowance_ns;
	bool finishing, skip_logged;
};

struct write_records_job {
	struct write_job job;
	off_t offset, file_size;
};

struct open_job {
	char *path;
	struct flight_rotation rotation;
};

static void write_queued_within_budget(struct flight_file *file);

static int write_records(struct write_job *job)
{
	const struct write_records_job *place = (struct write_records_job *)job;
	int fd = job->fd;

	/* A reload may have reduced the file's size. */
	if ((lseek(fd, 0, SEEK_END) > place->file_size && ftruncate(fd, place->file_size) < 0) ||
	    lseek(fd, place->offset, SEEK_SET) < 0)
		return -errno;
	return write_all(fd, job->data.data, job->data.size) ?: fdatasync(fd) < 0 ? -errno : 0;
}

static void report_write_failure(struct flight_file *file, int error)
{
	AUTO_FREE char *why = output_file_explain_error(error, "check the disk");

	file_writer_set_error(&file->writer,
			      "cannot write %s: %s. The flight recorder goes on in memory",
			      file->path, why);
}

static void on_write_finished(struct file_writer *writer, const struct write_job *job)
{
	struct flight_file *file = CONTAINER_OF(writer, struct flight_file, writer);

	if (job->error) {
		report_write_failure(file, job->error);
	} else {
		file_writer_clear_error(writer);
		file->written += job->data.size;
	}
	if (file->finishing)
		write_queued_within_budget(file);
}

/* Takes ownership of the records. Returns whether the write has started. */
static bool start_background_write(struct flight_file *file, struct bytes records)
{
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0) {
		report_write_failure(file, -errno);
		bytes_done(&records);
		return false;
	}
	if (file->offset + records.size > file->size)
		file->offset = 0;

	struct write_records_job *next = xcalloc(1, sizeof(*next));

	*next = (struct write_records_job){ { write_records, records, fd },
					    (off_t)file->offset,
					    (off_t)file->size };

	int error = file_writer_start(&file->writer, &next->job);

	if (error) {
		report_write_failure(file, error);
		return false;
	}
	file->allowance -= (double)records.size;
	file->offset += records.size;
	return true;
}

static void refill_write_budget(struct flight_file *file, size_t max_bytes)
{
	int64_t now = now_ns();
	double earned = seconds_from_ns(now - file->allowance_ns) * file->bytes_per_second;

	file->allowance = MIN(file->allowance + earned, (double)max_bytes);
	file->allowance_ns = now;
}

static void write_queued_within_budget(struct flight_file *file)
{
	refill_write_budget(file, file->burst);
	if (file->writer.task || !file->waiting.size ||
	    (file->allowance < (double)flight_record_size(file->waiting.size) && !file->finishing))
		return;
	/* On failure the blocks stay queued, and are written with the next block. */
	if (start_background_write(file, flight_record_encode(file->sequence, &file->waiting))) {
		file->sequence++;
		file->waiting.size = 0;
	}
}

/* Writes as many of the ring's newest blocks as the unused write budget allows. */
static void write_newest_blocks_from_ring(struct flight_file *file)
{
	const struct block_ring *ring = file->ring;
	struct bytes blocks = {}, records = {};
	AUTO_FREE size_t *starts = NULL;
	size_t count = 0, first = 0;

	refill_write_budget(file, file->size);

	size_t room = (size_t)file->allowance;

	for (uint64_t at = ring->oldest; at < ring->end;) {
		bool too_old = ring->end - at > room;

		at = block_ring_read(ring, at, &blocks);
		/* Keep records small, since wrapping around destroys a whole record at a time. */
		if (!too_old && at < ring->end && blocks.size < file->burst / 4)
			continue;
		if (!too_old) {
			struct bytes record = flight_record_encode(file->sequence++, &blocks);

			APPEND(starts, count) = records.size;
			bytes_append(&records, record.data, record.size);
			bytes_done(&record);
		}
		blocks.size = 0;
	}
	bytes_done(&blocks);
	if (!count)
		return;
	/* Headers and padding also count against the budget. */
	while (first + 1 < count && records.size - starts[first] > room)
		first++;
	records.size -= starts[first];
	memmove(records.data, records.data + starts[first], records.size);
	start_background_write(file, records);
}

void flight_file_add_block(struct flight_file *file, const struct block *block)
{
	if (file->fd < 0)
		return;
	/* The newest data matters most, so drop the older queued blocks. */
	if (flight_record_size(file->waiting.size + block->size) > file->burst) {
		file->waiting.size = 0;
		/* The skipped sequence number shows readers that data is missing. */
		file->sequence++;
		if (!file->skip_logged)
			log_warning(
				"%s will have holes: the flight recorder outruns its write_budget "
				"or the disk; raise that, or record fewer rails or more slowly",
				file->path);
		file->skip_logged = true;
	}
	bytes_append(&file->waiting, block->data, block->size);
	write_queued_within_budget(file);
}

static void open_job_run(void *job)
{
	struct open_job *request = job;

	request->rotation = flight_rotate_files(request->path);
}

static void retry_open_later(struct flight_file *file, const char *problem)
{
	file_writer_set_error(
		&file->writer,
		"cannot use %s: %s. The flight recorder stays in memory, and keeps trying",
		file->path, problem);
	file->retry.deadline_ns = file->finishing ? NEVER : now_ns() + backoff_next(&file->backoff);
}

static void open_job_done(void *owner, void *job)
{
	struct flight_file *file = owner;
	struct flight_rotation *rotation = &((struct open_job *)job)->rotation;

	file->writer.task = NULL;
	if (rotation->new_previous)
		log_info("the last run's flight recorder is in %s" FLIGHT_PREVIOUS
			 "; 'railtrace snapshot --from' makes a trace of it",
			 rotation->path);
	if (rotation->new_long)
		log_info("that of the longer run before it is in %s" FLIGHT_LONG, rotation->path);
	if (rotation->problem) {
		retry_open_later(file, rotation->problem);
		return;
	}
	if (file->writer.error)
		log_info("the flight recorder is now kept in %s", file->path);
	file_writer_clear_error(&file->writer);
	file->fd = rotation->fd;
	rotation->fd = -1;
	write_newest_blocks_from_ring(file);
}

static void open_job_free(void *job)
{
	struct open_job *request = job;

	close_descriptor(&request->rotation.fd);
	free(request->rotation.problem);
	free(request->rotation.path);
	free(request->path);
	free(request);
}

static void start_opening_if_closed(struct watch *retry)
{
	static const struct task_ops ops = { open_job_run, open_job_done, open_job_free };
	struct flight_file *file = CONTAINER_OF(retry, struct flight_file, retry);

	if (file->fd >= 0 || file->writer.task)
		return;

	struct open_job *request = xcalloc(1, sizeof(*request));

	*request = (struct open_job){ xstrdup(file->path), { .fd = -1 } };
	retry->deadline_ns = NEVER;
	file->writer.task = task_start(file->writer.loop, &ops, file, request);
	if (!file->writer.task)
		retry_open_later(file, strerror(errno));
}

void flight_file_flush_for_exit(struct flight_file *file)
{
	file->finishing = true;
	if (file->fd < 0)
		start_opening_if_closed(&file->retry);
	else
		write_queued_within_budget(file);
}

void flight_file_configure(struct flight_file *file, const struct flight_config *config)
{
	file->size = (size_t)config->size;
	file->burst = MIN(BURST_BYTES, file->size / 2);
	file->bytes_per_second = (double)config->write_budget / SECONDS_PER_DAY;
	file->backoff = (struct backoff){ 250 * NS_PER_MS, 30 * NS_PER_S };
	start_opening_if_closed(&file->retry);
}

struct flight_file *flight_file_new(struct loop *loop, const struct flight_config *config,
				    const struct block_ring *ring)
{
	struct flight_file *file = xcalloc(1, sizeof(*file));

	*file = (struct flight_file){ { loop, on_write_finished },
				      ring,
				      xstrdup(config->file),
				      .fd = -1,
				      .allowance_ns = now_ns() };
	loop_add(loop, &file->retry, -1, start_opening_if_closed);
	flight_file_configure(file, config);
	file->allowance = (double)file->burst;
	return file;
}

void flight_file_free(struct flight_file *file)
{
	if (!file)
		return;
	file_writer_done(&file->writer);
	loop_remove(&file->retry);
	/* Unlock explicitly: a write that is still running shares this lock. */
	if (file->fd >= 0)
		flock(file->fd, LOCK_UN);
	close_descriptor(&file->fd);
	bytes_done(&file->waiting);
	free(file->path);
	free(file);
}

struct flight_file_status flight_file_status(const struct flight_file *file)
{
	if (!file)
		return (struct flight_file_status){};
	return (struct flight_file_status){ file->path, file->writer.error, file->written,
					    file->fd >= 0 };
}
