// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/vm_sockets.h>
#include <stdint.h>
#include <string.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/text.h"

char *address_default(void)
{
	const char *list = getenv("PERFETTO_PRODUCER_SOCK_NAME");

	if (list && *list)
		return xasprintf("%.*s", (int)strcspn(list, ","), list);
	if (access(ADDRESS_ON_ANDROID, F_OK) == 0)
		return xstrdup(ADDRESS_ON_ANDROID);
	if (access("/run/perfetto/", X_OK) == 0)
		return xstrdup(ADDRESS_IN_RUN);
	return xstrdup(ADDRESS_IN_TMP);
}

static int parse_unix_address(const char *text, struct address *address)
{
	struct sockaddr_un *local = (struct sockaddr_un *)&address->storage;
	size_t length = strlen(text);

	if (!length || length >= sizeof(local->sun_path))
		return length ? -ENAMETOOLONG : -EINVAL;
	local->sun_family = AF_UNIX;
	memcpy(local->sun_path, text, length + 1);
	if (text[0] == '@')
		local->sun_path[0] = '\0';
	address->length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	return 0;
}

static bool parse_number(const char *text, unsigned long long max, unsigned *number)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	*number = (unsigned)value;
	return end != text && !*end && value <= max;
}

/* Only numeric hosts: a name look-up can block, and needs shared libraries in a static build. */
static int parse_network_address(char *host, const char *port_text, struct address *address)
{
	struct sockaddr_vm *vsock = (struct sockaddr_vm *)&address->storage;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&address->storage;
	struct sockaddr_in *v4 = (struct sockaddr_in *)&address->storage;
	const char *cid = text_after_prefix(host, "vsock://");
	unsigned port;

	if (!parse_number(port_text, cid ? UINT32_MAX : UINT16_MAX, &port))
		return -EINVAL;
	if (cid) {
		*vsock = (struct sockaddr_vm){ .svm_family = AF_VSOCK, .svm_port = port };
		address->length = sizeof(*vsock);
		return parse_number(cid, UINT32_MAX, &vsock->svm_cid) ? 0 : -EINVAL;
	}
	if (host[0] == '[' && host[strlen(host) - 1] == ']') {
		host[strlen(host) - 1] = '\0';
		*v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					     .sin6_port = htons((uint16_t)port) };
		address->length = sizeof(*v6);
		return inet_pton(AF_INET6, host + 1, &v6->sin6_addr) == 1 ? 0 : -EINVAL;
	}
	*v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
	address->length = sizeof(*v4);
	return inet_pton(AF_INET, text_equal(host, "localhost") ? "127.0.0.1" : host,
			 &v4->sin_addr) == 1
		       ? 0
		       : -EINVAL;
}

bool address_is_path(const char *text)
{
	return text[0] != '@' &&
	       (!strchr(text, ':') || (strchr(text, '/') && !text_after_prefix(text, "vsock://")));
}

int address_parse(const char *text, struct address *address)
{
	const char *colon = strrchr(text, ':');

	*address = (struct address){};
	if (text[0] == '@' || address_is_path(text))
		return parse_unix_address(text, address);

	AUTO_FREE char *host = xasprintf("%.*s", (int)(colon - text), text);

	return parse_network_address(host, colon + 1, address);
}
