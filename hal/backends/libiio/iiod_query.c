// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/libiio/iiod_query.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define DEFAULT_PORT "30431"
#define TIMEOUT_S 2
#define MAX_ANSWER (16 << 20)

/* Returns the port in HOST:PORT or [ADDRESS]:PORT. A bare IPv6 address has colons but no port. */
static const char *port_of(const char *host)
{
	const char *colon = strrchr(host, ':');

	return colon && (colon == strchr(host, ':') || colon[-1] == ']') ? colon + 1 : DEFAULT_PORT;
}

static FILE *connect_and_send_command(const char *address, const char *port, const char *command)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *peer;
	struct timeval timeout = { TIMEOUT_S };
	AUTO_FREE char *line = xasprintf("%s\r\n", command);
	FILE *stream = NULL;

	if (getaddrinfo(address, port, &hints, &peer) != 0)
		return NULL;

	int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 &&
	    send(fd, line, strlen(line), MSG_NOSIGNAL) > 0)
		stream = fdopen(fd, "r");
	if (!stream)
		close_descriptor(&fd);
	freeaddrinfo(peer);
	return stream;
}

/* An answer is its length, or a negative errno, on a line; then that many bytes and a newline. */
char *iiod_query(const struct iio_context *context, const char *uri, const char *command)
{
	const char *host = text_after_prefix(uri, "ip:");
	const char *address = api_context_attribute(context, "ip,ip-addr");
	FILE *stream =
		host && address ? connect_and_send_command(address, port_of(host), command) : NULL;
	char line[32], *answer = NULL;

	if (!stream)
		return NULL;

	long length = fgets(line, sizeof(line), stream) ? strtol(line, NULL, 10) : -1;

	if (!length) {
		answer = xstrdup("");
	} else if (length > 0 && length < MAX_ANSWER) {
		size_t size = (size_t)length + 1;

		answer = xcalloc(size, 1);
		if (fread(answer, 1, size, stream) != size)
			*answer = '\0';
		answer[length] = '\0';
	}
	(void)fclose(stream);
	return answer;
}

static const char *find_device_tag(const char *xml, const struct iio_device *device)
{
	AUTO_FREE char *tag = xasprintf("<device id=\"%s\"", iio_device_get_id(device));

	return xml ? strstr(xml, tag) : NULL;
}

char *iiod_find_device_label(const char *xml, const struct iio_device *device)
{
	const char *tag = find_device_tag(xml, device);
	const char *at =
		tag ? memmem(tag, strcspn(tag, ">"), " label=\"", strlen(" label=\"")) : NULL;

	at = text_after_prefix(at, " label=\"");
	return at ? xasprintf("%.*s", (int)strcspn(at, "\""), at) : NULL;
}

/* A text search is enough: iiod prints its XML in one fixed form, and does not escape labels. */
char *iiod_find_label(const char *xml, const struct iio_channel *channel)
{
	const char *name = iio_channel_get_name(channel);
	AUTO_FREE char *tag =
		xasprintf("<channel id=\"%s\"%s%s%s label=\"", iio_channel_get_id(channel),
			  name ? " name=\"" : "", name ?: "", name ? "\"" : "");
	const char *at = find_device_tag(xml, iio_channel_get_device(channel));
	const char *end = at ? strstr(at, "</device>") : NULL;

	while (end && (at = strstr(at, tag)) && at < end) {
		at += strlen(tag);

		int length = (int)strcspn(at, "\"");

		if (text_after_prefix(at + length, "\" type=\"input\""))
			return xasprintf("%.*s", length, at);
	}
	return NULL;
}
