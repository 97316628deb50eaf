// SPDX-License-Identifier: Apache-2.0
#include "agent/record/mark_socket.h"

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
	region_free(region);
	marks->open_count--;
}

static const char *begin_region(struct mark_socket *marks, const struct mark *mark, int64_t now)
{
	if (tree_find(&marks->open_regions, mark, by_id))
		return "a region of its id is still open; draw ids at random";
	if (marks->open_count == MAX_OPEN_REGIONS) {
		struct open_region *oldest = TAILQ_FIRST(&marks->arrivals);

		if (now - oldest->arrival_ns < STALE_NS)
			return "10000 regions are open, which is the limit; end each that you "
			       "begin, or wait: one that has been open for an hour is dropped";
		remove_region(marks, oldest);
	}

	struct open_region *region = xcalloc(1, sizeof(*region));

	*region = (struct open_region){ *mark, now };
	region->begin.name = xstrdup(mark->name);
	region->begin.set = xstrdup(mark->set);
	tree_add(&marks->open_regions, region, by_id);
	TAILQ_INSERT_TAIL(&marks->arrivals, region, link);
	marks->open_count++;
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

static void handle_datagram(struct mark_socket *marks, char *text)
{
	int64_t now = now_ns();
	struct mark mark;
	const char *problem = mark_parse(text, now, &mark);

	if (!problem && mark.kind == MARK_BEGIN)
		problem = begin_region(marks, &mark, now);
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

void mark_socket_drain(struct mark_socket *marks)
{
	char text[MAX_DATAGRAM];

	for (int i = 0; marks->listening && i < MAX_BATCH; i++) {
		ssize_t size = recv(marks->watch.fd, text, sizeof(text) - 1, 0);

		if (size < 0)
			return;
		text[size] = '\0';
		handle_datagram(marks, text);
	}
}

static void on_ready(struct watch *watch)
{
	mark_socket_drain(CONTAINER_OF(watch, struct mark_socket, watch));
}

/* A socket that a killed process left behind refuses connections. */
static bool is_abandoned(const struct sockaddr_un *address)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct stat status;

	return lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
	       connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
	       errno == ECONNREFUSED;
}

static int start_listening(struct mark_socket *marks)
{
	const char *path = marks->path;
	struct sockaddr_un address = { AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path) + 1);
	if (is_abandoned(&address))
		unlink(path);

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		int error = -errno;

		close_descriptor(&fd);
		return error;
	}
	chmod(path, marks->mode);
	loop_add(marks->loop, &marks->watch, fd, on_ready);
	TAILQ_INIT(&marks->arrivals);
	marks->listening = true;
	return 0;
}

int mark_socket_init_and_test_bind(struct mark_socket *marks, struct loop *loop, const char *path,
				   mode_t mode,
				   void (*on_mark)(struct mark_socket *marks,
						   const struct mark *mark))
{
	*marks = (struct mark_socket){ loop, path, mode, on_mark };
	marks->last_error = start_listening(marks);
	mark_socket_close(marks);
	return marks->last_error;
}

void mark_socket_open(struct mark_socket *marks)
{
	if (!marks->path || marks->listening)
		return;

	int error = start_listening(marks);

	if (error && error != marks->last_error)
		log_warning("cannot listen for marks at %s: %s; name another place with --marks",
			    marks->path, strerror(-error));
	marks->last_error = error;
}

void mark_socket_close(struct mark_socket *marks)
{
	if (!marks->listening)
		return;
	unlink(marks->path);
	loop_remove(&marks->watch);
	close(marks->watch.fd);
	tdestroy(marks->open_regions, region_free);
	*marks = (struct mark_socket){ marks->loop, marks->path, marks->mode, marks->on_mark };
}
