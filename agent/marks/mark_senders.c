// SPDX-License-Identifier: Apache-2.0
#include "agent/marks/mark_senders.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/thread.h"
#include "include/railtrace_mark.h"

enum {
	MAX_SENDERS = 256,
	/* How many of them are disconnected at a time, while others wait. */
	EVICTIONS = MAX_SENDERS / 4,
	/* The kernel's limit for one message. */
	MAX_PASSED_FILES = 253,
};

#define SLICE_NS (10 * NS_PER_MS)
#define RETRY_NS NS_PER_MS
/* A sender checks its connection only every millisecond, so its ring outlives the connection. */
#define LINGER_NS (20 * NS_PER_MS)

struct mark_sender {
	int connection;
	/* Its descriptor is -1 until the sender has passed it. */
	struct mark_ring ring;
	enum mark_ring_state state;
	/* It has passed its ring, but we had no descriptor free for that. */
	bool ring_waits;
	/* The position up to which the sender has been told to reuse its memory. */
	uint32_t released;
	/* When it last had new marks, and when its connection ended, or 0. */
	int64_t active_ns, hangup_ns;
	/* The ring has had its last update. */
	bool finished;
	TAILQ_ENTRY(mark_sender) link;
};

struct passed_files {
	size_t count;
	int all[MAX_PASSED_FILES];
};

static void *close_files(void *context)
{
	AUTO_FREE struct passed_files *files = context;

	FOR_EACH(fd, files->all, files->count)
		close(*fd);
	return NULL;
}

static void close_in_background(const void *fds, size_t size)
{
	struct passed_files *files = xcalloc(1, sizeof(*files));
	pthread_t thread;

	files->count = size / sizeof(int);
	memcpy(files->all, fds, size);
	if (thread_start(&thread, "close", close_files, files) == 0)
		pthread_detach(thread);
	else
		close_files(files);
}

void mark_senders_close(int *fd, bool may_block)
{
	if (may_block)
		close_in_background(fd, sizeof(*fd));
	else
		close_descriptor(fd);
	*fd = -1;
}

ssize_t mark_senders_receive(int fd, void *data, size_t size)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_LEN(MAX_PASSED_FILES * sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control.bytes) };
	ssize_t received = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);

	if (received >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		close_in_background(CMSG_DATA(&control.header),
				    control.header.cmsg_len - CMSG_LEN(0));
	return received;
}

/* Edge-triggered, so that input which cannot be handled now does not keep the loop busy. */
static int watch_descriptor(const struct mark_senders *senders, int fd)
{
	struct epoll_event event = { EPOLLIN | EPOLLET };

	return epoll_ctl(senders->events, EPOLL_CTL_ADD, fd, &event);
}

int mark_senders_init(struct mark_senders *senders, int listener, struct mark_handler *handler)
{
	*senders = (struct mark_senders){ handler, listener, epoll_create1(EPOLL_CLOEXEC) };
	TAILQ_INIT(&senders->all);
	if (senders->events >= 0 && listen(listener, SOMAXCONN) == 0 &&
	    watch_descriptor(senders, listener) == 0)
		return 0;

	int error = -errno;

	mark_senders_done(senders);
	return error;
}

/* The shutdown tells the sender at once, and after it nothing more can be queued. */
static void close_connection(int fd)
{
	shutdown(fd, SHUT_RDWR);
	mark_senders_close(&fd, recv(fd, &(char){ 0 }, 1, MSG_PEEK) > 0);
}

static void remove_sender(struct mark_senders *senders, struct mark_sender *sender)
{
	TAILQ_REMOVE(&senders->all, sender, link);
	senders->count--;
	epoll_ctl(senders->events, EPOLL_CTL_DEL, sender->connection, NULL);
	close_connection(sender->connection);
	mark_ring_done(&sender->ring);
	free(sender);
}

static bool has_connection_waiting(const struct mark_senders *senders)
{
	return poll(&(struct pollfd){ senders->listener, POLLIN }, 1, 0) > 0;
}

void mark_senders_done(struct mark_senders *senders)
{
	for (struct mark_sender *sender = TAILQ_FIRST(&senders->all), *next; sender;
	     sender = next) {
		next = TAILQ_NEXT(sender, link);
		remove_sender(senders, sender);
	}
	close_descriptor(&senders->events);
	/* Senders that still wait would go on filling their rings until the listener is closed. */
	shutdown(senders->listener, SHUT_RD);
	for (int fd; (fd = accept4(senders->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		close_connection(fd);
	mark_senders_close(&senders->listener, errno == EMFILE || errno == ENFILE);
}

static void hang_up(struct mark_sender *sender)
{
	if (sender->hangup_ns)
		return;
	shutdown(sender->connection, SHUT_RDWR);
	sender->hangup_ns = now_ns();
}

static void hang_up_if_ended(struct mark_sender *sender, ssize_t received)
{
	if (received == 0 || (received < 0 && errno != EAGAIN))
		hang_up(sender);
}

/* Peeks, so that the ring is still there for another try if we have no free descriptor now. */
static void receive_ring(struct mark_sender *sender)
{
	char version = 0;
	union {
		struct cmsghdr header;
		char bytes[CMSG_LEN(sizeof(int))];
	} control = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ &version, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control.bytes) };
	ssize_t size = recvmsg(sender->connection, &message, MSG_PEEK | MSG_CMSG_CLOEXEC);

	hang_up_if_ended(sender, size);
	if (size <= 0)
		return;
	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&sender->ring.fd, CMSG_DATA(&control.header), sizeof(int));
	sender->ring_waits = sender->ring.fd < 0 && message.msg_flags & MSG_CTRUNC;
	if (sender->ring_waits)
		return;
	if (sender->ring.fd >= 0 && !mark_ring_is_memory(sender->ring.fd))
		mark_senders_close(&sender->ring.fd, true);
	if (version != RAILTRACE_RING_VERSION_ || sender->ring.fd < 0)
		sender->state = MARK_RING_DAMAGED;
}

static void update_sender(struct mark_sender *sender)
{
	uint32_t old_head = sender->ring.unread.end;
	char wakeups[256];

	if (sender->finished || sender->state == MARK_RING_DAMAGED)
		return;
	sender->finished = sender->hangup_ns && now_ns() > sender->hangup_ns + LINGER_NS;
	if (sender->ring.fd < 0)
		receive_ring(sender);
	if (sender->ring.fd < 0 || sender->state == MARK_RING_DAMAGED)
		return;
	hang_up_if_ended(sender,
			 mark_senders_receive(sender->connection, wakeups, sizeof(wakeups)));
	sender->state = mark_ring_update(&sender->ring);
	if (sender->ring.unread.end != old_head)
		sender->active_ns = now_ns();
}

static int accept_sender(struct mark_senders *senders)
{
	int fd = accept4(senders->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0)
		return -errno;

	struct mark_sender *sender = xcalloc(1, sizeof(*sender));

	*sender = (struct mark_sender){ fd, { senders->handler, -1 }, .active_ns = now_ns() };
	/* If this fails, the sender is still read at every update. */
	watch_descriptor(senders, fd);
	TAILQ_INSERT_HEAD(&senders->all, sender, link);
	senders->count++;
	return 0;
}

/* They lose nothing: their rings are read to the end, and their next marks connect again. */
static void evict_idlest_senders(struct mark_senders *senders)
{
	for (size_t leaving = 0; leaving < EVICTIONS;) {
		struct mark_sender *sender, *idlest = NULL;

		leaving = 0;
		TAILQ_FOREACH(sender, &senders->all, link)
			if (sender->hangup_ns)
				leaving++;
			else if (!idlest || sender->active_ns < idlest->active_ns)
				idlest = sender;
		if (idlest && leaving < EVICTIONS)
			hang_up(idlest);
	}
}

void mark_senders_update(struct mark_senders *senders)
{
	struct epoll_event events[MAX_SENDERS + 1];
	struct mark_sender *sender;
	int error = 0;

	/* The events only wake the loop, since every sender is looked at anyway. */
	epoll_wait(senders->events, events, COUNT_OF(events), 0);
	while (senders->count < MAX_SENDERS && !error)
		error = accept_sender(senders);
	senders->has_waiting = error != -EAGAIN && has_connection_waiting(senders);
	TAILQ_FOREACH(sender, &senders->all, link)
		update_sender(sender);
	senders->crowded = senders->count == MAX_SENDERS && senders->has_waiting;
	if (senders->crowded)
		evict_idlest_senders(senders);
}

/* Each byte tells the sender that one more chunk is free. */
static void release_chunks(struct mark_sender *sender)
{
	static const char bytes[RAILTRACE_RING_SIZE_ / RAILTRACE_CHUNK_SIZE_];
	size_t chunks = (mark_ring_tail(&sender->ring) - sender->released) / RAILTRACE_CHUNK_SIZE_;
	ssize_t sent =
		chunks ? send(sender->connection, bytes, MIN(chunks, sizeof(bytes)), MSG_NOSIGNAL)
		       : 0;

	sender->released += (uint32_t)MAX(sent, 0) * RAILTRACE_CHUNK_SIZE_;
}

/* The number of marks in a ring that is damaged, or that we never got, is unknown. */
static uint64_t count_unread(const struct mark_sender *sender)
{
	return sender->state == MARK_RING_DAMAGED || sender->ring_waits
		       ? 1
		       : mark_ring_count_unread(&sender->ring);
}

static void remove_sender_and_count_loss(struct mark_senders *senders, struct mark_sender *sender)
{
	if (sender->state == MARK_RING_DAMAGED && log_limit_allows(&senders->log_limit, 0))
		log_warning("a program's ring of marks is damaged, so its unread marks are lost");
	senders->handler->on_lost(senders->handler, count_unread(sender));
	remove_sender(senders, sender);
}

/* Gives the first sender its turn. Returns the state of its ring. */
static enum mark_ring_state read_first_sender(struct mark_senders *senders)
{
	struct mark_sender *sender = TAILQ_FIRST(&senders->all);

	TAILQ_REMOVE(&senders->all, sender, link);
	TAILQ_INSERT_TAIL(&senders->all, sender, link);
	if (sender->state == MARK_RING_MORE || sender->state == MARK_RING_PAUSED) {
		sender->state = mark_ring_read(&sender->ring);
		release_chunks(sender);
	}

	enum mark_ring_state state = sender->state;

	if (state == MARK_RING_DAMAGED || (state == MARK_RING_DONE && sender->finished))
		remove_sender_and_count_loss(senders, sender);
	return state;
}

int64_t mark_senders_read(struct mark_senders *senders)
{
	int64_t end_ns = now_ns() + SLICE_NS;

	for (size_t turns = senders->count; turns; turns--) {
		enum mark_ring_state state = read_first_sender(senders);

		if (state == MARK_RING_PAUSED)
			return now_ns() + RETRY_NS;
		if (now_ns() > end_ns)
			return now_ns();
		if (state == MARK_RING_MORE)
			turns = senders->count + 1;
	}
	if (!senders->crowded)
		return NEVER;
	mark_senders_update(senders);
	return now_ns() + RETRY_NS;
}

uint64_t mark_senders_count_unread(const struct mark_senders *senders)
{
	const struct mark_sender *sender;
	/* The marks of senders that could not be accepted are unknown, and count as one. */
	uint64_t count = senders->has_waiting;

	TAILQ_FOREACH(sender, &senders->all, link)
		count += count_unread(sender);
	return count;
}
