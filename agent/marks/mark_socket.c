// SPDX-License-Identifier: Apache-2.0
#include "agent/marks/mark_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "hal/limits.h"
#include "include/railtrace_mark.h"

enum {
	MAX_DATAGRAM = 1024,
	/* More than the kernel queues, but a limit, so that a flood cannot stall the main loop. */
	MAX_BATCH = 2048,
};

/* A region open for this long may be evicted, since its program has probably crashed. */
#define STALE_NS (3600 * NS_PER_S)

struct open_region {
	/* Must come first, so that a struct mark works as a search key. */
	struct mark begin;
	int64_t arrival_ns;
	bool from_ring;
	TAILQ_ENTRY(open_region) link;
};

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct mark *)a)->id, ((const struct mark *)b)->id);
}

static void region_free(void *element)
{
	struct open_region *region = element;

	free((char *)region->begin.name);
	free((char *)region->begin.set);
	free(region);
}

static void remove_region(struct mark_socket *marks, struct open_region *region)
{
	tdelete(region, &marks->open_regions, by_id);
	TAILQ_REMOVE(&marks->arrivals, region, link);
	marks->open_count--;
	marks->open_from_rings -= region->from_ring;
	region_free(region);
}

/*
 * A forgotten region's end lacks only its name, which readers take from the begin. So where rings
 * are involved the oldest region makes room, and no sender can use up the limit for the others.
 */
static const char *begin_region(struct mark_socket *marks, const struct mark *mark, int64_t now,
				bool from_ring)
{
	if (tree_find(&marks->open_regions, mark, by_id))
		return "a region of its id is still open; draw ids at random";
	if (marks->open_count == MAX_OPEN_REGIONS) {
		struct open_region *oldest = TAILQ_FIRST(&marks->arrivals);

		if (!from_ring && !marks->open_from_rings && now - oldest->arrival_ns < STALE_NS)
			return "10000 regions are open, which is the limit; end each that you "
			       "begin, or wait: one that has been open for an hour is dropped";
		remove_region(marks, oldest);
	}

	struct open_region *region = xcalloc(1, sizeof(*region));

	*region = (struct open_region){ *mark, now, from_ring };
	region->begin.name = xstrdup(mark->name);
	region->begin.set = xstrdup(mark->set);
	tree_add(&marks->open_regions, region, by_id);
	TAILQ_INSERT_TAIL(&marks->arrivals, region, link);
	marks->open_count++;
	marks->open_from_rings += from_ring;
	marks->on_mark(marks, mark);
	return NULL;
}

static void end_region(struct mark_socket *marks, struct mark *mark)
{
	struct open_region *region = tree_find(&marks->open_regions, mark, by_id);

	if (!region) {
		marks->on_mark(marks, mark);
		return;
	}
	mark->name = region->begin.name;
	mark->set = region->begin.set;
	mark->start_ns = region->begin.time_ns;
	mark->time_ns = MAX(mark->time_ns, mark->start_ns);
	marks->on_mark(marks, mark);
	remove_region(marks, region);
}

static void handle_line(struct mark_socket *marks, char *text, bool from_ring)
{
	int64_t now = now_ns();
	struct mark mark;
	const char *problem = mark_parse(text, now, &mark);

	if (!problem && mark.kind == MARK_BEGIN)
		problem = begin_region(marks, &mark, now, from_ring);
	else if (!problem && mark.kind == MARK_END)
		end_region(marks, &mark);
	else if (!problem)
		marks->on_mark(marks, &mark);
	if (!problem)
		return;
	marks->on_mark(marks, &(struct mark){ MARK_LOST, 1 });
	if (log_limit_allows(&marks->log_limit, 0))
		log_warning("a mark is refused: %s", problem);
}

static void receive_datagrams(struct mark_socket *marks)
{
	char text[MAX_DATAGRAM];

	for (int i = 0; marks->listening && i < MAX_BATCH; i++) {
		ssize_t size = mark_senders_receive(marks->watch.fd, text, sizeof(text) - 1);

		if (size < 0)
			return;
		text[size] = '\0';
		handle_line(marks, text, false);
	}
}

static void on_datagram(struct watch *watch)
{
	receive_datagrams(CONTAINER_OF(watch, struct mark_socket, watch));
}

static bool has_room_for_line(struct mark_handler *handler)
{
	struct mark_socket *marks = CONTAINER_OF(handler, struct mark_socket, handler);

	return !marks->has_room || marks->has_room(marks);
}

static void on_ring_line(struct mark_handler *handler, char *line)
{
	handle_line(CONTAINER_OF(handler, struct mark_socket, handler), line, true);
}

static void on_ring_loss(struct mark_handler *handler, uint64_t count)
{
	struct mark_socket *marks = CONTAINER_OF(handler, struct mark_socket, handler);

	if (count)
		marks->on_mark(marks, &(struct mark){ MARK_LOST, count });
}

void mark_socket_drain(struct mark_socket *marks)
{
	receive_datagrams(marks);
	if (!marks->rings.ready)
		return;
	mark_senders_update(&marks->senders);
	if (marks->senders.count)
		marks->rings.deadline_ns = 0;
}

int64_t mark_socket_read_rings(struct mark_socket *marks)
{
	if (!marks->rings.ready)
		return NEVER;
	marks->rings.deadline_ns = mark_senders_read(&marks->senders);
	return marks->rings.deadline_ns;
}

uint64_t mark_socket_count_unread(const struct mark_socket *marks)
{
	return marks->rings.ready ? mark_senders_count_unread(&marks->senders) : 0;
}

static void on_rings(struct watch *watch)
{
	struct mark_socket *marks = CONTAINER_OF(watch, struct mark_socket, rings);

	mark_socket_drain(marks);
	mark_socket_read_rings(marks);
}

void mark_socket_poll_senders(struct mark_socket *marks)
{
	if (marks->senders.count || marks->senders.has_waiting)
		on_rings(&marks->rings);
}

/* A socket that a killed process left behind refuses connections. */
static bool is_abandoned(const struct sockaddr_un *address, int type)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat status;

	return lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
	       connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
	       errno == ECONNREFUSED;
}

/* Returns the socket, or a negative errno. */
static int bind_socket(const char *path, int type, mode_t mode)
{
	struct sockaddr_un address = { AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path) + 1);
	if (is_abandoned(&address, type))
		unlink(path);

	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		int error = -errno;

		close_descriptor(&fd);
		return error;
	}
	chmod(path, mode);
	return fd;
}

static char *rings_path(const struct mark_socket *marks)
{
	return xasprintf("%s" RAILTRACE_RING_SUFFIX_, marks->path);
}

static int accept_rings(struct mark_socket *marks)
{
	AUTO_FREE char *path = rings_path(marks);
	int fd = bind_socket(path, SOCK_STREAM, marks->mode);

	if (fd < 0)
		return fd;
	marks->handler = (struct mark_handler){ has_room_for_line, on_ring_line, on_ring_loss };

	int error = mark_senders_init(&marks->senders, fd, &marks->handler);

	if (error)
		unlink(path);
	else
		loop_add(marks->loop, &marks->rings, marks->senders.events, on_rings);
	return error;
}

static void close_rings(struct mark_socket *marks)
{
	if (!marks->rings.ready)
		return;

	AUTO_FREE char *path = rings_path(marks);

	unlink(path);
	loop_remove(&marks->rings);
	mark_senders_done(&marks->senders);
}

static int accept_datagrams(struct mark_socket *marks)
{
	int fd = bind_socket(marks->path, SOCK_DGRAM, marks->mode);

	if (fd < 0)
		return fd;
	loop_add(marks->loop, &marks->watch, fd, on_datagram);
	TAILQ_INIT(&marks->arrivals);
	marks->listening = true;
	return 0;
}

int mark_socket_test_bind(struct mark_socket *marks)
{
	marks->last_error = accept_datagrams(marks);
	mark_socket_close(marks);
	return marks->last_error;
}

void mark_socket_open(struct mark_socket *marks)
{
	if (!marks->path || marks->listening)
		return;

	/* Rings come first, or a program that is marking already would begin with datagrams. */
	int rings_error = accept_rings(marks), error = accept_datagrams(marks);

	if (error && error != marks->last_error)
		log_warning("cannot listen for marks at %s: %s; name another place with --marks",
			    marks->path, strerror(-error));
	if (error)
		close_rings(marks);
	else if (rings_error)
		log_warning("cannot listen at %s" RAILTRACE_RING_SUFFIX_
			    ": %s; bursts of marks may be lost, so name another place with --marks",
			    marks->path, strerror(-rings_error));
	marks->last_error = error;
}

void mark_socket_close(struct mark_socket *marks)
{
	if (!marks->listening)
		return;
	unlink(marks->path);
	loop_remove(&marks->watch);
	shutdown(marks->watch.fd, SHUT_RD);
	mark_senders_close(&marks->watch.fd, recv(marks->watch.fd, NULL, 0, MSG_PEEK) >= 0);
	close_rings(marks);
	tdestroy(marks->open_regions, region_free);
	*marks = (struct mark_socket){ marks->loop, marks->path, marks->mode, marks->on_mark,
				       marks->has_room };
}
