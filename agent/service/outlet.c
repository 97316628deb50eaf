// SPDX-License-Identifier: Apache-2.0
#include "agent/service/outlet.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A shortage of descriptors or threads passes, and is no reason to end a recording. */
#define RETRY_NS (100 * NS_PER_MS)

enum {
	BLOCK_SIZE = 64 * 1024,
	MAX_WAITING = 2 * 1024 * 1024,
	/* A client that takes nothing for this long has stopped reading. */
	PATIENCE_S = 10,
};

struct delivery {
	int fd, error;
	struct bytes bytes;
	/* Where the bytes go back to if its thread never starts. */
	struct bytes *home;
};

static void carry_on(struct outlet *outlet);

static bool has_stopped_reading(unsigned seconds)
{
	return seconds >= PATIENCE_S;
}

static void delivery_run(void *job)
{
	struct delivery *delivery = job;

	delivery->home = NULL;
	delivery->error = write_patiently(delivery->fd, delivery->bytes.data, delivery->bytes.size,
					  has_stopped_reading);
}

static void delivery_done(void *owner, void *job)
{
	struct outlet *outlet = owner;
	struct delivery *delivery = job;

	outlet->writing = NULL;
	outlet->error = delivery->error;
	outlet->written += delivery->bytes.size;
	carry_on(outlet);
}

static void delivery_release(void *job)
{
	struct delivery *delivery = job;

	close_descriptor(&delivery->fd);
	if (delivery->home)
		*delivery->home = delivery->bytes;
	else
		bytes_done(&delivery->bytes);
	free(delivery);
}

static bool deliver(struct outlet *outlet)
{
	static const struct task_ops ops = { delivery_run, delivery_done, delivery_release };
	int fd = fcntl(outlet->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return false;

	struct delivery *delivery = xcalloc(1, sizeof(*delivery));

	*delivery =
		(struct delivery){ fd, .bytes = bytes_take(&outlet->waiting), &outlet->waiting };
	outlet->writing = task_start(outlet->loop, &ops, outlet, delivery);
	return outlet->writing;
}

static bool is_over(const struct outlet *outlet)
{
	return outlet->error || (outlet->closing && !outlet->writing && !outlet->waiting.size);
}

static void carry_on(struct outlet *outlet)
{
	if (!outlet->writing && !outlet->error && outlet->waiting.size && !deliver(outlet))
		outlet->ending.deadline_ns = now_ns() + RETRY_NS;
	if (is_over(outlet))
		outlet->ending.deadline_ns = 0;
}

static int take_block(struct sink *sink, const struct block *block)
{
	struct outlet *outlet = CONTAINER_OF(sink, struct outlet, sink);

	if (outlet->error)
		return outlet->error;
	if (outlet->waiting.size + block->size > MAX_WAITING && !outlet->unbounded)
		return -ENOBUFS;
	bytes_append(&outlet->waiting, block->data, block->size);
	carry_on(outlet);
	return 0;
}

static void on_ending(struct watch *watch)
{
	struct outlet *outlet = CONTAINER_OF(watch, struct outlet, ending);

	if (!is_over(outlet)) {
		carry_on(outlet);
		return;
	}
	loop_remove(watch);
	outlet->ended(outlet);
}

int outlet_open(struct outlet *outlet, struct loop *loop, int fd,
		void (*ended)(struct outlet *outlet))
{
	int flags = fcntl(fd, F_GETFL);

	*outlet =
		(struct outlet){ { take_block, FRAMING_FILE, BLOCK_SIZE }, loop, ended, .fd = -1 };
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	outlet->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (outlet->fd < 0)
		return -errno;
	loop_add(loop, &outlet->ending, -1, on_ending);
	return 0;
}

void outlet_close(struct outlet *outlet, struct bytes last)
{
	if (last.data) {
		bytes_done(&outlet->waiting);
		outlet->waiting = last;
	}
	outlet->closing = true;
	carry_on(outlet);
}

void outlet_done(struct outlet *outlet)
{
	task_abandon(outlet->writing);
	outlet->writing = NULL;
	loop_remove(&outlet->ending);
	close_descriptor(&outlet->fd);
	bytes_done(&outlet->waiting);
}
