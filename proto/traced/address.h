// SPDX-License-Identifier: Apache-2.0
/* Where traced listens for producers. */
#pragma once

#include <sys/socket.h>

struct address {
	struct sockaddr_storage storage;
	socklen_t length;
};

#define ADDRESS_FORMS "a path, @NAME, IP:PORT, [IPV6]:PORT or vsock://CID:PORT"

/* The fallback address. Any user can create a socket there. */
#define ADDRESS_IN_TMP "/tmp/perfetto-producer"

/* Returns the address that Perfetto's own tools would use now. The caller frees it. */
char *address_default(void);
/* Accepts any of ADDRESS_FORMS. */
int address_parse(const char *text, struct address *address);
