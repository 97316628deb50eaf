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
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define RAILTRACE_MARKS_DEFAULT "/run/railtrace/marks"

/* Begins a region and returns its id. `set` groups the phases of one operation, or is NULL. */
static inline uint64_t railtrace_begin(const char *name, const char *set);
/* Any thread or process may end a region. Regions may overlap, and may share a name. */
static inline void railtrace_end(uint64_t id);
/* Ends a region that handled this many items, such as frames. It then has joules per item. */
static inline void railtrace_end_items(uint64_t id, uint64_t items);
static inline void railtrace_instant(const char *name);

/*
 * The rest is internal. A mark is a line of text. It goes into a ring in shared memory if the
 * recorder accepts rings, and otherwise into a datagram. railtrace's manual describes both.
 */

#define RAILTRACE_RING_SUFFIX_ ".ring"
#define RAILTRACE_RING_VERSION_ '1'
#define RAILTRACE_RING_SIZE_ (32U << 20)
#define RAILTRACE_CHUNK_SIZE_ (256U << 10)
#define RAILTRACE_SHARED_SIZE_ (RAILTRACE_RING_SIZE_ + 65536U)
#define RAILTRACE_LINE_SIZE_ 512
/* How often to look for a recorder, or to check that it is still there. */
#define RAILTRACE_CHECK_NS_ 1000000

#define RAILTRACE_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RAILTRACE_STORE_(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define RAILTRACE_ADD_(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_ACQ_REL)
#define RAILTRACE_SWAP_(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_ACQ_REL)
#define RAILTRACE_CAS_(place, old, value) \
	__atomic_compare_exchange_n(&(place), &(old), value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

/* Strict POSIX hides these. */
extern long railtrace_syscall_(long number, ...) __asm__("syscall");
#ifdef MAP_ANONYMOUS
#define RAILTRACE_MAP_PRIVATE_ (MAP_PRIVATE | MAP_ANONYMOUS)
#else
#define RAILTRACE_MAP_PRIVATE_ (MAP_PRIVATE | 0x20)
#endif
#define RAILTRACE_MFD_CLOEXEC_ 1L
#define RAILTRACE_MADV_REMOVE_ 9L

struct railtrace_ring_ {
	/* Shared with the recorder. Only the pages with unread lines take memory. */
	char lines[RAILTRACE_RING_SIZE_];
	uint32_t head, lost;
	char padding[RAILTRACE_SHARED_SIZE_ - RAILTRACE_RING_SIZE_ - 8];
	/* Private. `users` is 1 for the current ring, plus 2 for each thread that checks it. */
	uint64_t check_ns __attribute__((aligned(8)));
	uint64_t socket;
	uint32_t tail, users;
	pid_t pid;
};

/*
 * The current ring, and then old ones for reuse. They stay mapped, since a slow thread may still
 * write to them. The symbol is weak so that all source files of a program share it.
 */
extern struct railtrace_ring_ *railtrace_rings_v1_[8];
__attribute__((weak, visibility("hidden"))) struct railtrace_ring_ *railtrace_rings_v1_[8];
#define RAILTRACE_RING_ railtrace_rings_v1_[0]

static inline uint64_t railtrace_now_(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* An id is a random seed, plus the time (unique after fork), plus a counter (unique per thread). */
static inline uint64_t railtrace_new_id_(uint64_t time_ns)
{
	static uint64_t seed, count;
	uint64_t id = RAILTRACE_LOAD_(seed);

	if (!id) {
		int saved_errno = errno;

		if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != (ssize_t)sizeof(id))
			id = (uint64_t)getpid() << 40;
		RAILTRACE_STORE_(seed, id);
		errno = saved_errno;
	}
	id += time_ns + RAILTRACE_ADD_(count, 1) * UINT64_C(0x9e3779b97f4a7c15);
	/* The id is never 0, and has 63 bits so that every language can hold it. */
	return id % INT64_MAX + 1;
}

/* These replace snprintf(), which would be most of the cost of a mark. */
static inline char *railtrace_put_text_(char *at, const char *text, char after)
{
	/* The recorder rejects a name with one byte too many, or with a carriage return inside. */
	for (int i = 0; text && i <= 200 && (*at = text[i]); i++, at++)
		if (*at == '\t' || *at == '\n')
			*at = '\r';
	*at = after;
	return at + 1;
}

/* Works on four groups of digits, which the CPU can do in parallel. Needs room for 21 bytes. */
static inline char *railtrace_put_number_(char *at, uint64_t number)
{
	uint64_t high = number / UINT64_C(10000000000), low = number % UINT64_C(10000000000);
	uint32_t a = (uint32_t)(high / 100000), b = (uint32_t)(high % 100000);
	uint32_t c = (uint32_t)(low / 100000), d = (uint32_t)(low % 100000);
	char digits[40] = { 0 };
	int zeros = 0;

	for (int i = 4; i >= 0; i--, a /= 10, b /= 10, c /= 10, d /= 10) {
		digits[i] = (char)('0' + a % 10);
		digits[i + 5] = (char)('0' + b % 10);
		digits[i + 10] = (char)('0' + c % 10);
		digits[i + 15] = (char)('0' + d % 10);
	}
	while (zeros < 19 && digits[zeros] == '0')
		zeros++;
	memcpy(at, digits + zeros, 20);
	at[20 - zeros] = ' ';
	return at + 21 - zeros;
}

/* Returns the size of the line. */
static inline size_t railtrace_format_(char *line, const char *kind, uint64_t id, uint64_t time_ns,
				       const char *name, const char *set)
{
	char *at = railtrace_put_text_(line, kind, ' ');

	at = railtrace_put_number_(railtrace_put_number_(at, id), time_ns);
	at = railtrace_put_text_(at, name, set ? '\t' : '\n');
	return (size_t)((set ? railtrace_put_text_(at, set, '\n') : at) - line);
}

/* Returns 0, or -1 if the path is too long. */
static inline int railtrace_address_(struct sockaddr_un *address, const char *suffix)
{
	const char *chosen = getenv("RAILTRACE_MARKS");
	const char *path = chosen && *chosen ? chosen : RAILTRACE_MARKS_DEFAULT;
	size_t length = strlen(path);

	memset(address, 0, sizeof(*address));
	address->sun_family = AF_UNIX;
	if (length + strlen(suffix) >= sizeof(address->sun_path))
		return -1;
	memcpy(address->sun_path, path, length);
	memcpy(address->sun_path + length, suffix, strlen(suffix));
	return 0;
}

/* A socket is remembered with its inode, to notice if the program closes and reuses the number. */
static inline uint64_t railtrace_remember_(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISSOCK(status.st_mode))
		return 0;
	return (uint64_t)status.st_ino << 32 | (uint32_t)fd;
}

static inline int railtrace_recall_(uint64_t known)
{
	int fd = (int)(uint32_t)known;

	return known && railtrace_remember_(fd) == known ? fd : -1;
}

/* Replaces the shared part of the ring with a new file, and passes that file to the recorder. */
static inline int railtrace_share_(struct railtrace_ring_ *ring, int fd)
{
	char version = RAILTRACE_RING_VERSION_,
	     control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = { 0 };
	struct iovec data = { &version, 1 };
	struct cmsghdr header;
	struct msghdr message;
	int file = (int)railtrace_syscall_(SYS_memfd_create, "railtrace", RAILTRACE_MFD_CLOEXEC_);

	if (file < 0)
		return 0;
	memset(&header, 0, sizeof(header));
	header.cmsg_len = CMSG_LEN(sizeof(file));
	header.cmsg_level = SOL_SOCKET;
	header.cmsg_type = SCM_RIGHTS;
	memcpy(control, &header, sizeof(header));
	memcpy(control + CMSG_LEN(0), &file, sizeof(file));
	memset(&message, 0, sizeof(message));
	message.msg_iov = &data;
	message.msg_iovlen = 1;
	message.msg_control = control;
	message.msg_controllen = sizeof(control);

	int shared = ftruncate(file, RAILTRACE_SHARED_SIZE_) == 0 &&
		     mmap(ring, RAILTRACE_SHARED_SIZE_, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED &&
		     sendmsg(fd, &message, MSG_NOSIGNAL) == 1;

	close(file);
	return shared;
}

/* The last user closes the socket, lets go of the shared memory, and keeps the ring for reuse. */
static inline void railtrace_release_(struct railtrace_ring_ *ring, uint32_t user)
{
	if (RAILTRACE_ADD_(ring->users, 0 - user))
		return;
	close(railtrace_recall_(ring->socket));
	if (mmap(ring, RAILTRACE_SHARED_SIZE_, PROT_READ | PROT_WRITE,
		 RAILTRACE_MAP_PRIVATE_ | MAP_FIXED, -1, 0) != MAP_FAILED)
		for (int i = 1; ring && i < 8; i++)
			ring = RAILTRACE_SWAP_(railtrace_rings_v1_[i], ring);
}

/* Returns a socket that is connected to a recorder that accepts rings, or -1. */
static inline int railtrace_connect_(void)
{
	struct sockaddr_un address;
	struct rlimit limit;

	/* Making a file above the size limit would kill the program. */
	if (railtrace_address_(&address, RAILTRACE_RING_SUFFIX_) < 0 ||
	    access(address.sun_path, F_OK) < 0 || getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
	    limit.rlim_cur < RAILTRACE_SHARED_SIZE_)
		return -1;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

/* Threads do not wait for each other: each makes a ring, and the first becomes the current one. */
static inline void railtrace_open_ring_(int fd)
{
	struct railtrace_ring_ *old = NULL, *none = NULL;

	for (int i = 1; !old && i < 8; i++)
		old = RAILTRACE_SWAP_(railtrace_rings_v1_[i], none);

	void *memory = old ? old
			   : mmap(NULL, sizeof(*old), PROT_READ | PROT_WRITE,
				  RAILTRACE_MAP_PRIVATE_, -1, 0);
	struct railtrace_ring_ *ring = (struct railtrace_ring_ *)memory;

	if (memory != MAP_FAILED) {
		ring->socket = railtrace_remember_(fd);
		ring->pid = getpid();
		RAILTRACE_STORE_(ring->tail, 0);
		RAILTRACE_STORE_(ring->users, 1);
		if (railtrace_share_(ring, fd) && RAILTRACE_CAS_(RAILTRACE_RING_, none, ring))
			return;
		if (old) {
			railtrace_release_(ring, 1);
			return;
		}
		munmap(ring, sizeof(*ring));
	}
	close(fd);
}

/* The recorder sends a byte for each chunk that it has read. A byte from us wakes it. */
static inline void railtrace_free_chunks_(struct railtrace_ring_ *ring, int fd)
{
	uint32_t tail = RAILTRACE_LOAD_(ring->tail);
	char bytes[8];

	for (ssize_t count = recv(fd, bytes, sizeof(bytes), 0); count > 0; count--) {
		char *chunk = ring->lines + tail % RAILTRACE_RING_SIZE_;

		if (railtrace_syscall_(SYS_madvise, chunk, (size_t)RAILTRACE_CHUNK_SIZE_,
				       RAILTRACE_MADV_REMOVE_) < 0)
			memset(chunk, 0, RAILTRACE_CHUNK_SIZE_);
		tail += RAILTRACE_CHUNK_SIZE_;
		RAILTRACE_STORE_(ring->tail, tail);
	}
	if (RAILTRACE_LOAD_(ring->head) - tail > RAILTRACE_RING_SIZE_ / 4)
		send(fd, "", 1, MSG_NOSIGNAL);
}

/* Gives up the ring if the recorder has gone, or if the ring is that of the parent process. */
static inline void railtrace_check_ring_(struct railtrace_ring_ *ring, uint64_t time_ns)
{
	struct railtrace_ring_ *current = ring, *none = NULL;
	uint32_t users = RAILTRACE_LOAD_(ring->users);

	while (users && !RAILTRACE_CAS_(ring->users, users, users + 2))
		continue;
	if (!users)
		return;

	struct pollfd peer = { railtrace_recall_(ring->socket), 0, 0 };

	if (peer.fd >= 0 && ring->pid == getpid() && poll(&peer, 1, 0) <= 0) {
		RAILTRACE_STORE_(ring->check_ns, time_ns + RAILTRACE_CHECK_NS_);
		if (users == 1)
			railtrace_free_chunks_(ring, peer.fd);
	} else if (RAILTRACE_CAS_(RAILTRACE_RING_, current, none)) {
		railtrace_release_(ring, 1);
	}
	railtrace_release_(ring, 2);
}

/* Returns a working ring, or NULL if no recorder accepts one. */
static inline struct railtrace_ring_ *railtrace_find_ring_(uint64_t time_ns)
{
	static uint64_t retry_ns;
	struct railtrace_ring_ *ring = RAILTRACE_LOAD_(RAILTRACE_RING_);

	if (ring && time_ns >= RAILTRACE_LOAD_(ring->check_ns))
		railtrace_check_ring_(ring, time_ns);
	if (!RAILTRACE_LOAD_(RAILTRACE_RING_) && time_ns >= RAILTRACE_LOAD_(retry_ns)) {
		int fd = railtrace_connect_();

		if (fd >= 0)
			railtrace_open_ring_(fd);
		if (!RAILTRACE_LOAD_(RAILTRACE_RING_))
			RAILTRACE_STORE_(retry_ns, time_ns + RAILTRACE_CHECK_NS_);
	}
	return RAILTRACE_LOAD_(RAILTRACE_RING_);
}

/* Returns 0, or EAGAIN if the ring is full. The recorder waits until a line has no zero byte. */
static inline int railtrace_append_(struct railtrace_ring_ *ring, const char *line, uint32_t size)
{
	uint32_t tail, head;

	do {
		tail = RAILTRACE_LOAD_(ring->tail);
		head = RAILTRACE_LOAD_(ring->head);
		if (head - tail > RAILTRACE_RING_SIZE_ - size)
			return EAGAIN;
	} while (!RAILTRACE_CAS_(ring->head, head, head + size));

	uint32_t offset = head % RAILTRACE_RING_SIZE_, room = RAILTRACE_RING_SIZE_ - offset;

	memcpy(ring->lines + offset, line, size < room ? size : room);
	if (size > room)
		memcpy(ring->lines, line + room, size - room);
	return 0;
}

static inline uint64_t *railtrace_known_socket_(void)
{
	static uint64_t known;

	return &known;
}

/* Returns the socket for datagrams. */
static inline int railtrace_socket_(void)
{
	uint64_t *shared = railtrace_known_socket_(), known = RAILTRACE_LOAD_(*shared);
	int fd = railtrace_recall_(known);

	if (fd >= 0)
		return fd;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || RAILTRACE_CAS_(*shared, known, railtrace_remember_(fd)))
		return fd;
	close(fd);
	return (int)(uint32_t)known;
}

/* Sends a line as a datagram. Returns 0, or an errno value. */
static inline int railtrace_send_(const char *line, size_t size, int flags)
{
	struct sockaddr_un address;
	int fd = railtrace_socket_();

	/* The socket stays connected to avoid a path lookup. Reconnect if the recorder has gone. */
	if (send(fd, line, size, flags | MSG_NOSIGNAL) >= 0)
		return 0;
	if (errno != ENOTCONN && errno != ECONNREFUSED && errno != ECONNRESET)
		return errno;
	if (railtrace_address_(&address, "") < 0)
		return ENOENT;
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return errno;
	return send(fd, line, size, flags | MSG_NOSIGNAL) < 0 ? errno : 0;
}

/* Returns the count of lost marks that no ring holds, and that has yet to be sent. */
static inline uint64_t *railtrace_lost_(void)
{
	static uint64_t lost;

	return &lost;
}

static inline void railtrace_count_lost_(struct railtrace_ring_ *ring)
{
	if (ring)
		RAILTRACE_ADD_(ring->lost, 1);
	else
		RAILTRACE_ADD_(*railtrace_lost_(), 1);
}

static inline void railtrace_report_lost_(int flags)
{
	uint64_t lost = RAILTRACE_SWAP_(*railtrace_lost_(), 0);
	char line[RAILTRACE_LINE_SIZE_];

	if (lost && railtrace_send_(line, railtrace_format_(line, "lost", lost, 0, NULL, NULL),
				    flags) == EAGAIN)
		RAILTRACE_ADD_(*railtrace_lost_(), lost);
}

/* At exit, reports any lost datagrams to the recorder. Waits for at most 0.1 s. */
__attribute__((destructor)) static void railtrace_exit_(void)
{
	struct timeval timeout = { 0, 100000 };

	if (RAILTRACE_LOAD_(*railtrace_lost_()) &&
	    !setsockopt(railtrace_socket_(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		railtrace_report_lost_(0);
#if defined(__PIC__) && !defined(__PIE__)
	/* This may be dlclose(). The ring stays mapped, since at exit other threads still run. */
	struct railtrace_ring_ *ring = RAILTRACE_SWAP_(RAILTRACE_RING_, NULL);

	if (ring)
		railtrace_release_(ring, 1);
	close(railtrace_recall_(RAILTRACE_SWAP_(*railtrace_known_socket_(), 0)));
#endif
}

/* Returns 0 if the mark was lost because the ring or the socket's queue was full. */
static inline int railtrace_mark_(const char *kind, uint64_t id, uint64_t time_ns, const char *name,
				  const char *set)
{
	/* When no recorder is listening, skip all marks for the next millisecond. */
	static uint64_t skip_until_ns;

	if (time_ns < RAILTRACE_LOAD_(skip_until_ns))
		return 1;

	int saved_errno = errno;
	struct railtrace_ring_ *ring = railtrace_find_ring_(time_ns);
	char line[RAILTRACE_LINE_SIZE_];
	size_t size = railtrace_format_(line + 1, kind, id, time_ns, name, set);

	/* In a ring, a newline also comes first, in case the previous line is never finished. */
	line[0] = '\n';

	int error = ring ? railtrace_append_(ring, line, (uint32_t)size + 1)
			 : railtrace_send_(line + 1, size, MSG_DONTWAIT);

	if (error == EAGAIN)
		railtrace_count_lost_(ring);
	else if (RAILTRACE_LOAD_(*railtrace_lost_()))
		railtrace_report_lost_(MSG_DONTWAIT);
	if (error && error != EAGAIN)
		RAILTRACE_STORE_(skip_until_ns, time_ns + RAILTRACE_CHECK_NS_);
	errno = saved_errno;
	return error != EAGAIN;
}

static inline void railtrace_end_(uint64_t id, const char *field)
{
	/* Id 0 means the begin mark was lost. An end alone would cover all earlier time. */
	if (id)
		railtrace_mark_("end", id, railtrace_now_(), field, NULL);
	else
		railtrace_count_lost_(RAILTRACE_LOAD_(RAILTRACE_RING_));
}

static inline uint64_t railtrace_begin(const char *name, const char *set)
{
	uint64_t time_ns = railtrace_now_(), id = railtrace_new_id_(time_ns);

	return railtrace_mark_("begin", id, time_ns, name, set) ? id : 0;
}

static inline void railtrace_end(uint64_t id)
{
	railtrace_end_(id, NULL);
}

static inline void railtrace_end_items(uint64_t id, uint64_t items)
{
	char field[32];

	*railtrace_put_number_(railtrace_put_text_(field, "items", '='), items) = 0;
	railtrace_end_(id, field);
}

static inline void railtrace_instant(const char *name)
{
	railtrace_mark_("instant", 0, railtrace_now_(), name, NULL);
}

#endif
