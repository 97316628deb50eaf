// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/named/scpi_link.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/named/scpi_text.h"

#define DEFAULT_PORT 5025
#define MAX_STALE_LINES 8

/* Returns the host, which the caller frees, or NULL. An IPv6 address needs [] if a port follows. */
static char *split_target(const char *target, uint16_t *port)
{
	bool bracketed = *target == '[', bare_v6 = strchr(target, ':') != strrchr(target, ':');
	const char *host = target + bracketed;
	size_t length = strcspn(host, bracketed ? "]" : bare_v6 ? "" : ":");
	const char *rest = bracketed ? text_after_prefix(host + length, "]") : host + length;
	char *end = NULL;
	unsigned long number = rest && *rest == ':' ? strtoul(rest + 1, &end, 10) : DEFAULT_PORT;

	if (!length || !rest || *(end ?: rest) || number < 1 || number > UINT16_MAX ||
	    strpbrk(target, " /") || (bare_v6 && !bracketed && strcasestr(target, "TCPIP")))
		return NULL;
	*port = (uint16_t)number;
	return xasprintf("%.*s", (int)length, host);
}

bool scpi_link_is_target(const char *target)
{
	AUTO_FREE char *host = split_target(target, &(uint16_t){ 0 });

	return host;
}

static void add_address(struct scpi_link *link, const void *address, socklen_t length)
{
	if (link->address_count == SCPI_MAX_ADDRESSES)
		return;
	memcpy(&link->addresses[link->address_count].storage, address, length);
	link->addresses[link->address_count++].length = length;
}

static char *look_up_host(struct scpi_link *link, const char *host, uint16_t port)
{
#if RAILTRACE_STATIC && defined(__GLIBC__)
	/* glibc looks names up through shared libraries. */
	return xstrdup("a static build cannot look up host names; write the IP address");
#else
	AUTO_FREE char *service = xasprintf("%u", port);
	struct addrinfo *found;
	int error = getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM },
				&found);

	if (error)
		return xasprintf("cannot look up the host: %s; check its name, or write its IP "
				 "address",
				 gai_strerror(error));
	for (const struct addrinfo *each = found; each; each = each->ai_next)
		add_address(link, each->ai_addr, each->ai_addrlen);
	freeaddrinfo(found);
	return NULL;
#endif
}

char *scpi_link_resolve(struct scpi_link *link, const char *target)
{
	uint16_t port = 0;
	AUTO_FREE char *host = split_target(target, &port);
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	if (inet_pton(AF_INET, text_equal(host, "localhost") ? "127.0.0.1" : host, &v4.sin_addr))
		add_address(link, &v4, sizeof(v4));
	else if (inet_pton(AF_INET6, host, &v6.sin6_addr))
		add_address(link, &v6, sizeof(v6));
	else
		return look_up_host(link, host, port);
	return NULL;
}

static int wait_for_socket(const struct scpi_link *link, short events, int64_t deadline_ns)
{
	for (;;) {
		int64_t left_ns = deadline_ns - now_ns();
		struct timespec timeout = timespec_from_ns(left_ns > 0 ? left_ns : 0);
		int ready = ppoll(&(struct pollfd){ link->fd, events }, 1, &timeout, NULL);

		if (ready >= 0 || errno != EINTR)
			return ready > 0 ? 0 : ready < 0 ? -errno : -ETIMEDOUT;
	}
}

void scpi_link_close(struct scpi_link *link)
{
	close_descriptor(&link->fd);
}

static int close_on_error(struct scpi_link *link, int error)
{
	if (error)
		scpi_link_close(link);
	return error;
}

static int connect_to(struct scpi_link *link, const struct sockaddr *address, socklen_t length)
{
	link->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (link->fd < 0 || (connect(link->fd, address, length) < 0 && errno != EINPROGRESS))
		return -errno;
	/* Otherwise a query that follows a command waits for that one's acknowledgement. */
	setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

	int result = 0, error = wait_for_socket(link, POLLOUT, now_ns() + link->timeout_ns);

	getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &result, &(socklen_t){ sizeof(result) });
	return error ?: -result;
}

int scpi_link_connect(struct scpi_link *link)
{
	int error = -EDESTADDRREQ;

	for (size_t i = 0; i < link->address_count && error; i++)
		error = close_on_error(link, connect_to(link, (void *)&link->addresses[i].storage,
							link->addresses[i].length));
	return error;
}

int scpi_link_send(struct scpi_link *link, const char *text)
{
	while (*text) {
		text += strspn(text, " ");

		size_t length = strcspn(text, ";");
		struct iovec parts[] = { { (char *)text, length }, { "\n", 1 } };
		ssize_t sent =
			sendmsg(link->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
				MSG_NOSIGNAL);

		if (sent != (ssize_t)length + 1)
			return -SCPI_CLOSED;
		text += length + (text[length] == ';');
	}
	return 0;
}

/*
 * Takes no byte past the end of the line, so that the caller can tell if more has come. If nothing
 * comes, the previous reply stays.
 */
static int read_line(struct scpi_link *link, int64_t deadline_ns)
{
	char *reply = link->reply, *end = NULL;

	for (size_t size = 0; !end;) {
		size_t room = sizeof(link->reply) - 1 - size;
		int error = room ? wait_for_socket(link, POLLIN, deadline_ns) : -SCPI_OUT_OF_STEP;
		ssize_t got = error ? 0 : recv(link->fd, reply + size, room, MSG_PEEK);

		if (got <= 0)
			return error ?: -SCPI_CLOSED;
		reply[size + (size_t)got] = '\0';
		end = memchr(reply + size, '\n', (size_t)got);
		got = recv(link->fd, reply + size,
			   end ? (size_t)(end + 1 - reply) - size : (size_t)got, 0);
		if (got <= 0)
			return -SCPI_CLOSED;
		size += (size_t)got;
	}
	*end = '\0';
	if (strlen(reply) != (size_t)(end - reply))
		return -SCPI_OUT_OF_STEP;
	text_trim(reply);
	return 0;
}

/* Some instruments end a reply with a NUL or a blank line, which does no harm. */
static int check_no_unread_data(const struct scpi_link *link)
{
	char byte;

	for (int i = 0; i < MAX_STALE_LINES; i++) {
		ssize_t got = recv(link->fd, &byte, 1, 0);

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? 0 : -SCPI_CLOSED;
		if (!strchr("\r\n", byte))
			break;
	}
	return -SCPI_OUT_OF_STEP;
}

int scpi_link_identify(struct scpi_link *link)
{
	int64_t deadline_ns = now_ns() + link->timeout_ns;
	int error = scpi_link_send(link, "*IDN?");

	*link->reply = '\0';
	for (int lines = 0; !error && !scpi_is_identity(link->reply); lines++) {
		error = lines < MAX_STALE_LINES ? read_line(link, deadline_ns) : -SCPI_OUT_OF_STEP;
		if (error && lines)
			error = -SCPI_OUT_OF_STEP;
	}
	return close_on_error(link, error);
}

int scpi_link_ask(struct scpi_link *link, const char *query)
{
	int error = check_no_unread_data(link) ?: scpi_link_send(link, query);

	*link->reply = '\0';
	error = error ?: read_line(link, now_ns() + link->timeout_ns);
	return close_on_error(link, error ?: check_no_unread_data(link));
}
