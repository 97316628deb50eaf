// SPDX-License-Identifier: Apache-2.0
/*
 * Marks regions of a program in a railtrace recording. Copy this file into your project: it needs
 * no library, and compiles as C or C++ with GCC or Clang.
 *
 *	uint64_t id = railtrace_begin("decode", "frame 12");
 *	decode();
 *	railtrace_end(id);
 *
 * The calls are safe from any thread, never block, leave errno alone, and have no effect while
 * nobody records. A name or set is one line of UTF-8, with no tab, of at most 200 bytes.
 * Under a strict -std=c11, define _DEFAULT_SOURCE before any #include.
 */
#ifndef RAILTRACE_MARK_H
#define RAILTRACE_MARK_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define RAILTRACE_MARKS_DEFAULT "/run/railtrace/marks"

/* What follows, up to railtrace_begin(), is not for callers. */

static inline uint64_t railtrace_now_(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline uint64_t railtrace_new_id_(void)
{
	int saved_errno = errno;
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != (ssize_t)sizeof(id))
		id = railtrace_now_() ^ (uint64_t)getpid() << 40;
	errno = saved_errno;
	/* 63 bits, so that every language can hold it. */
	return id >> 1 | 1;
}

/* Gives 0, or errno. */
static inline int railtrace_send_(int fd, int flags, const char *kind, uint64_t id,
				  uint64_t time_ns, const char *name, const char *set)
{
	const char *path = getenv("RAILTRACE_MARKS");
	struct sockaddr_un address;
	char line[512];
	/* One byte over the limit gets through, so that a long name is refused and not just cut. */
	int size = snprintf(line, sizeof(line), "%s %llu %llu %.201s%s%.201s\n", kind,
			    (unsigned long long)id, (unsigned long long)time_ns, name ? name : "",
			    set ? "\t" : "", set ? set : "");

	memset(&address, 0, sizeof(address));
	address.sun_family = AF_UNIX;
	strncpy(address.sun_path, path && *path ? path : RAILTRACE_MARKS_DEFAULT,
		sizeof(address.sun_path) - 1);
	return sendto(fd, line, (size_t)size, flags | MSG_NOSIGNAL, (struct sockaddr *)&address,
		      sizeof(address)) < 0
		       ? errno
		       : 0;
}

/* Keeps the inode beside the descriptor, since the program may close it and use the number again.
 */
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

/* Marks that found the recorder's queue full. */
static inline uint64_t *railtrace_lost_(void)
{
	static uint64_t lost;

	return &lost;
}

static inline void railtrace_tell_lost_(int flags)
{
	uint64_t lost = __atomic_exchange_n(railtrace_lost_(), 0, __ATOMIC_RELAXED);

	if (lost &&
	    railtrace_send_(railtrace_socket_(), flags, "lost", lost, 0, NULL, NULL) == EAGAIN)
		__atomic_fetch_add(railtrace_lost_(), lost, __ATOMIC_RELAXED);
}

/* Only a program that has lost marks waits here, for 0.1 s at most, so that the trace says so. */
__attribute__((destructor)) static void railtrace_exit_(void)
{
	struct timeval patience = { 0, 100000 };

	if (__atomic_load_n(railtrace_lost_(), __ATOMIC_RELAXED) &&
	    setsockopt(railtrace_socket_(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ==
		    0)
		railtrace_tell_lost_(0);
}

/* Gives 0 if the mark was lost. */
static inline int railtrace_mark_(const char *kind, uint64_t id, const char *name, const char *set)
{
	uint64_t time_ns = railtrace_now_();
	int saved_errno = errno;
	/* A tab would be read as the start of the set. With no name, the recorder refuses the mark.
	 */
	int valid = !name || !strchr(name, '\t');
	int lost = railtrace_send_(railtrace_socket_(), MSG_DONTWAIT, kind, id, time_ns,
				   valid ? name : NULL, valid ? set : NULL) == EAGAIN;

	if (lost)
		__atomic_fetch_add(railtrace_lost_(), 1, __ATOMIC_RELAXED);
	else
		railtrace_tell_lost_(MSG_DONTWAIT);
	errno = saved_errno;
	return !lost;
}

/* Begins a region, and gives its id. `set` groups the phases of one operation, and may be NULL. */
static inline uint64_t railtrace_begin(const char *name, const char *set)
{
	uint64_t id = railtrace_new_id_();

	return railtrace_mark_("begin", id, name, set) ? id : 0;
}

/* Any thread or process may end it. Regions may overlap, and may share a name. */
static inline void railtrace_end(uint64_t id)
{
	/* Without its begin, it would make a region of all that came before. */
	if (id)
		railtrace_mark_("end", id, NULL, NULL);
	else
		__atomic_fetch_add(railtrace_lost_(), 1, __ATOMIC_RELAXED);
}

static inline void railtrace_instant(const char *name)
{
	railtrace_mark_("instant", 0, name, NULL);
}

#endif
