// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/flight_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>

#include "agent/daemon/flight_rotation.h"
#include "agent/daemon/write_error.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/task.h"
#include "proto/write/flight_format.h"

#define SECONDS_A_DAY 86400.0
/* The most that the budget saves up while the file is open, and so the most that a record holds. */
#define BURST_BYTES ((size_t)128 * 1024)
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define SLOWEST_RETRY_NS (30 * NS_PER_S)

struct flight_file {
	struct loop *loop;
	const struct block_ring *ring;
	char *path, *error;
	/* -1 until it is open. */
	int fd;
	struct watch retry;
	int64_t retry_ns;
	/* It opens or writes. */
	struct task *task;

	size_t size, offset, burst;
	uint64_t sequence, written;
	struct bytes waiting;
	double bytes_a_second, allowance;
	int64_t allowance_ns;
	bool finishing, skip_told;
};

struct record_write {
	int fd, error;
	size_t offset, file_size;
	struct bytes records;
};

struct opening {
	char *path;
	struct flight_rotation rotation;
};

static void write_if_allowed(struct flight_file *file);

static void write_run(void *job)
{
	struct record_write *write = job;
	off_t limit = (off_t)write->file_size;

	/* A reload may have made it smaller. */
	if ((lseek(write->fd, 0, SEEK_END) > limit && ftruncate(write->fd, limit) < 0) ||
	    lseek(write->fd, (off_t)write->offset, SEEK_SET) < 0)
		write->error = -errno;
	else
		write->error = write_all(write->fd, write->records.data, write->records.size);
	if (!write->error && fdatasync(write->fd) < 0)
		write->error = -errno;
}

static void note_failed_write(struct flight_file *file, int error)
{
	AUTO_FREE char *why = output_file_explain(error, "check the disk");

	write_error_set(&file->error, "cannot write %s: %s. The flight recorder goes on in memory",
			file->path, why);
}

static void write_done(void *owner, void *job)
{
	struct flight_file *file = owner;
	const struct record_write *write = job;

	if (write->error) {
		note_failed_write(file, write->error);
	} else {
		write_error_clear(&file->error);
		file->written += write->records.size;
	}
	file->task = NULL;
	if (file->finishing)
		write_if_allowed(file);
}

static void write_release(void *job)
{
	struct record_write *write = job;

	close_descriptor(&write->fd);
	bytes_done(&write->records);
	free(write);
}

/* Takes the records over. */
static bool start_write(struct flight_file *file, struct bytes records)
{
	static const struct task_ops ops = { write_run, write_done, write_release };
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0) {
		note_failed_write(file, -errno);
		bytes_done(&records);
		return false;
	}
	if (file->offset + records.size > file->size)
		file->offset = 0;

	struct record_write *write = xcalloc(1, sizeof(*write));

	*write = (struct record_write){ fd, 0, file->offset, file->size, records };
	file->task = task_start(file->loop, &ops, file, write);
	if (!file->task) {
		note_failed_write(file, -errno);
		return false;
	}
	file->allowance -= (double)records.size;
	file->offset += records.size;
	return true;
}

static void earn_allowance(struct flight_file *file, size_t most)
{
	int64_t now = now_ns();
	double earned = seconds_from_ns(now - file->allowance_ns) * file->bytes_a_second;

	file->allowance = MIN(file->allowance + earned, (double)most);
	file->allowance_ns = now;
}

static void write_if_allowed(struct flight_file *file)
{
	earn_allowance(file, file->burst);
	if (file->task || !file->waiting.size ||
	    (file->allowance < (double)flight_record_size(file->waiting.size) && !file->finishing))
		return;
	/* If it fails, the blocks stay, and go out with the next. */
	if (start_write(file, flight_record_encode(file->sequence, &file->waiting))) {
		file->sequence++;
		file->waiting.size = 0;
	}
}

/* Writes the newest of the ring's blocks, as far as the budget that went unspent pays for them. */
static void catch_up(struct flight_file *file)
{
	const struct block_ring *ring = file->ring;
	struct bytes blocks = {}, records = {};
	AUTO_FREE size_t *starts = NULL;
	size_t count = 0, first = 0;

	earn_allowance(file, file->size);

	size_t room = (size_t)file->allowance;

	for (uint64_t at = ring->oldest; at < ring->end;) {
		bool too_old = ring->end - at > room;

		at = block_ring_read(ring, at, &blocks);
		/* Small records, since the file forgets a whole one at a time. */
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
	/* Headers and padding count too. */
	while (first + 1 < count && records.size - starts[first] > room)
		first++;
	records.size -= starts[first];
	memmove(records.data, records.data + starts[first], records.size);
	start_write(file, records);
}

void flight_file_add(struct flight_file *file, const struct block *block)
{
	if (file->fd < 0)
		return;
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

static void open_run(void *job)
{
	struct opening *opening = job;

	opening->rotation = flight_rotate(opening->path);
}

static void retry_later(struct flight_file *file, const char *problem)
{
	write_error_set(&file->error,
			"cannot use %s: %s. The flight recorder stays in memory, and keeps trying",
			file->path, problem);
	file->retry.deadline_ns = file->finishing ? NEVER : now_ns() + file->retry_ns;
	file->retry_ns = MIN(2 * file->retry_ns, SLOWEST_RETRY_NS);
}

static void open_done(void *owner, void *job)
{
	struct flight_file *file = owner;
	struct flight_rotation *rotation = &((struct opening *)job)->rotation;

	file->task = NULL;
	if (rotation->new_previous)
		log_info("the last run's flight recorder is in %s" FLIGHT_PREVIOUS
			 "; 'railtrace snapshot --from' makes a trace of it",
			 rotation->path);
	if (rotation->new_long)
		log_info("that of the longer run before it is in %s" FLIGHT_LONG, rotation->path);
	if (rotation->problem) {
		retry_later(file, rotation->problem);
		return;
	}
	if (file->error)
		log_info("the flight recorder is now kept in %s", file->path);
	write_error_clear(&file->error);
	file->fd = rotation->fd;
	rotation->fd = -1;
	catch_up(file);
}

static void open_release(void *job)
{
	struct opening *opening = job;

	close_descriptor(&opening->rotation.fd);
	free(opening->rotation.problem);
	free(opening->rotation.path);
	free(opening->path);
	free(opening);
}

static void open_if_needed(struct watch *retry)
{
	static const struct task_ops ops = { open_run, open_done, open_release };
	struct flight_file *file = CONTAINER_OF(retry, struct flight_file, retry);

	if (file->fd >= 0 || file->task)
		return;

	struct opening *opening = xcalloc(1, sizeof(*opening));

	*opening = (struct opening){ xstrdup(file->path), { .fd = -1 } };
	retry->deadline_ns = NEVER;
	file->task = task_start(file->loop, &ops, file, opening);
	if (!file->task)
		retry_later(file, strerror(errno));
}

void flight_file_finish(struct flight_file *file)
{
	file->finishing = true;
	if (file->fd < 0)
		open_if_needed(&file->retry);
	else
		write_if_allowed(file);
}

void flight_file_configure(struct flight_file *file, const struct flight_config *config)
{
	file->size = (size_t)config->size;
	file->burst = MIN(BURST_BYTES, file->size / 2);
	file->bytes_a_second = (double)config->write_budget / SECONDS_A_DAY;
	file->retry_ns = FIRST_RETRY_NS;
	open_if_needed(&file->retry);
}

struct flight_file *flight_file_new(struct loop *loop, const struct flight_config *config,
				    const struct block_ring *ring)
{
	struct flight_file *file = xcalloc(1, sizeof(*file));

	*file = (struct flight_file){ loop, ring, xstrdup(config->file), .fd = -1,
				      .allowance_ns = now_ns() };
	loop_add(loop, &file->retry, -1, open_if_needed);
	flight_file_configure(file, config);
	file->allowance = (double)file->burst;
	return file;
}

void flight_file_free(struct flight_file *file)
{
	if (!file)
		return;
	task_abandon(file->task);
	loop_remove(&file->retry);
	/* A write that is left running holds the same lock. */
	if (file->fd >= 0)
		flock(file->fd, LOCK_UN);
	close_descriptor(&file->fd);
	bytes_done(&file->waiting);
	free(file->error);
	free(file->path);
	free(file);
}

const char *flight_file_path(const struct flight_file *file)
{
	return file->path;
}

bool flight_file_is_open(const struct flight_file *file)
{
	return file->fd >= 0;
}

uint64_t flight_file_bytes_written(const struct flight_file *file)
{
	return file->written;
}

const char *flight_file_error(const struct flight_file *file)
{
	return file->error;
}
