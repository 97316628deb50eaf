// SPDX-License-Identifier: Apache-2.0
/*
 * Marks regions of a program in a railtrace recording. Copy this file into your project: it needs
 * no library, and compiles as C or C++ with GCC or Clang.
 *
 *	uint64_t id = railtrace_begin("decode", "frame 12");
 *	decode();
 *	railtrace_end(id);
 *
 * The calls are safe from any thread, never block, leave errno alone, and have no effect unless
 * railtrace records. A name or set is one line of UTF-8, with no tab, of at most 200 bytes.
 * Under a strict -std=c11, define _DEFAULT_SOURCE before any #include.
 */
#ifndef RAILTRACE_MARK_H
#define RAILTRACE_MARK_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define RAILTRACE_MARKS_DEFAULT "/run/railtrace/marks"

/* The functions from here to railtrace_begin() are internal. */

static inline uint64_t railtrace_now_(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* An id is a random seed, plus the time (unique after fork), plus a counter (unique per thread). */
static inline uint64_t railtrace_new_id_(void)
{
	static uint64_t seed, count;
	uint64_t id = __atomic_load_n(&seed, __ATOMIC_RELAXED);
	int saved_errno = errno;

	if (!id) {
		if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != (ssize_t)sizeof(id))
			id = (uint64_t)getpid() << 40;
		__atomic_store_n(&seed, id, __ATOMIC_RELAXED);
	}
	errno = saved_errno;
	id += railtrace_now_() +
	      __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) * UINT64_C(0x9e3779b97f4a7c15);
	/* The id is never 0, and has 63 bits so that every language can hold it. */
	return id % INT64_MAX + 1;
}

static inline int railtrace_connect_(int fd)
{
	const char *path = getenv("RAILTRACE_MARKS");
	struct sockaddr_un address;

	memset(&address, 0, sizeof(address));
	address.sun_family = AF_UNIX;
	strncpy(address.sun_path, path && *path ? path : RAILTRACE_MARKS_DEFAULT,
		sizeof(address.sun_path) - 1);
	return connect(fd, (struct sockaddr *)&address, sizeof(address));
}

/* These two replace snprintf(), which would be a large part of the cost of a mark. */
static inline char *railtrace_put_text_(char *at, const char *text, char after)
{
	/*
	 * Copy one byte more than the limit, so that the recorder rejects a name that is too long.
	 */
	for (const char *limit = at + 201; text && *text && at < limit;)
		*at++ = *text++;
	*at = after;
	return at + 1;
}

static inline char *railtrace_put_number_(char *at, uint64_t number)
{
	char digits[21], *first = &digits[20];

	*first = 0;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	return railtrace_put_text_(at, first, ' ');
}

/* Sends one mark to the recorder as a line of text. Returns 0, or an errno value. */
static inline int railtrace_send_(int fd, int flags, const char *kind, uint64_t id,
				  uint64_t time_ns, const char *name, const char *set)
{
	char line[512], *at = railtrace_put_text_(line, kind, ' ');

	at = railtrace_put_number_(railtrace_put_number_(at, id), time_ns);
	at = railtrace_put_text_(at, name, set ? '\t' : '\n');
	if (set)
		at = railtrace_put_text_(at, set, '\n');

	size_t size = (size_t)(at - line);

	/* The socket stays connected to avoid a path lookup. Reconnect if the recorder has gone. */
	if (send(fd, line, size, flags | MSG_NOSIGNAL) >= 0)
		return 0;
	if (errno != ENOTCONN && errno != ECONNREFUSED && errno != ECONNRESET)
		return errno;
	return railtrace_connect_(fd) < 0 || send(fd, line, size, flags | MSG_NOSIGNAL) < 0 ? errno
											    : 0;
}

/* Caches the socket with its inode, to notice if the program closes and reuses the descriptor. */
static inline int railtrace_socket_(void)
{
	static uint64_t shared;
	uint64_t known = __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
	struct stat status;
	int fd = (int)(uint32_t)known;

	if (known && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
	    (uint32_t)status.st_ino == known >> 32)
		return fd;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || fstat(fd, &status) < 0 ||
	    __atomic_compare_exchange_n(&shared, &known,
					(uint64_t)status.st_ino << 32 | (uint32_t)fd, 0,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return fd;
	close(fd);
	return (int)(uint32_t)known;
}

/* Returns the counter of marks that were dropped because the recorder's queue was full. */
static inline uint64_t *railtrace_lost_(void)
{
	static uint64_t lost;

	return &lost;
}

static inline void railtrace_report_lost_(int flags)
{
	uint64_t lost = __atomic_exchange_n(railtrace_lost_(), 0, __ATOMIC_RELAXED);

	if (lost &&
	    railtrace_send_(railtrace_socket_(), flags, "lost", lost, 0, NULL, NULL) == EAGAIN)
		__atomic_fetch_add(railtrace_lost_(), lost, __ATOMIC_RELAXED);
}

/* At exit, reports any lost marks to the recorder. Waits for at most 0.1 s. */
__attribute__((destructor)) static void railtrace_exit_(void)
{
	struct timeval timeout = { 0, 100000 };

	if (__atomic_load_n(railtrace_lost_(), __ATOMIC_RELAXED) &&
	    setsockopt(railtrace_socket_(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ==
		    0)
		railtrace_report_lost_(0);
}

/* Sends a mark with the current time. Returns 0 if it was dropped because the queue was full. */
static inline int railtrace_mark_(const char *kind, uint64_t id, const char *name, const char *set)
{
	/* When no recorder is listening, skip all marks for the next millisecond. */
	static uint64_t skip_until_ns;
	uint64_t time_ns = railtrace_now_();

	if (time_ns < __atomic_load_n(&skip_until_ns, __ATOMIC_RELAXED))
		return 1;

	int saved_errno = errno;
	/* A tab separates fields, so omit a name that has one. The recorder rejects the mark. */
	int valid = !name || !strchr(name, '\t');
	int error = railtrace_send_(railtrace_socket_(), MSG_DONTWAIT, kind, id, time_ns,
				    valid ? name : NULL, valid ? set : NULL);
	int lost = error == EAGAIN;

	if (error && !lost)
		__atomic_store_n(&skip_until_ns, time_ns + 1000000, __ATOMIC_RELAXED);
	if (lost)
		__atomic_fetch_add(railtrace_lost_(), 1, __ATOMIC_RELAXED);
	else
		railtrace_report_lost_(MSG_DONTWAIT);
	errno = saved_errno;
	return !lost;
}

/* Begins a region and returns its id. `set` groups the phases of one operation, or is NULL. */
static inline uint64_t railtrace_begin(const char *name, const char *set)
{
	uint64_t id = railtrace_new_id_();

	return railtrace_mark_("begin", id, name, set) ? id : 0;
}

static inline void railtrace_end_(uint64_t id, const char *field)
{
	/* Id 0 means the begin mark was lost. An end alone would cover all earlier time. */
	if (id)
		railtrace_mark_("end", id, field, NULL);
	else
		__atomic_fetch_add(railtrace_lost_(), 1, __ATOMIC_RELAXED);
}

/* Any thread or process may end a region. Regions may overlap, and may share a name. */
static inline void railtrace_end(uint64_t id)
{
	railtrace_end_(id, NULL);
}

/* Ends a region that handled this many items, such as frames. It then has joules per item. */
static inline void railtrace_end_items(uint64_t id, uint64_t items)
{
	char field[32];

	*railtrace_put_number_(railtrace_put_text_(field, "items", '='), items) = 0;
	railtrace_end_(id, field);
}

static inline void railtrace_instant(const char *name)
{
	railtrace_mark_("instant", 0, name, NULL);
}

#endif
