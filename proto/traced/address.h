// SPDX-License-Identifier: Apache-2.0
/* Where traced listens for producers. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

struct address {
	struct sockaddr_storage storage;
	socklen_t length;
};

#define ADDRESS_FORMS "a path, @NAME, IP:PORT, [IPV6]:PORT or vsock://CID:PORT"

/* The default addresses, in order of preference. */
#define ADDRESS_ON_ANDROID "/dev/socket/traced_producer"
#define ADDRESS_IN_RUN "/run/perfetto/traced-producer.sock"
/* Any user can create a socket there. */
#define ADDRESS_IN_TMP "/tmp/perfetto-producer"

/* Returns the address that Perfetto's own tools would use now. The caller frees it. */
char *address_default(void);
/* Whether the address names a socket in the file system. */
bool address_is_path(const char *text);
/* Accepts any of ADDRESS_FORMS. */
int address_parse(const char *text, struct address *address);
