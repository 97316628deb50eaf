// SPDX-License-Identifier: Apache-2.0
/* Where traced listens for producers. */
#pragma once

#include <sys/socket.h>

struct address {
	struct sockaddr_storage storage;
	socklen_t length;
};

#define ADDRESS_FORMS "a path, @NAME, IP:PORT, [IPV6]:PORT or vsock://CID:PORT"

/* The last resort, which any user can take. */
#define ADDRESS_IN_TMP "/tmp/perfetto-producer"

/* Where Perfetto's own tools would look right now. The caller frees it. */
char *address_default(void);
/* Takes one of ADDRESS_FORMS. */
int address_parse(const char *text, struct address *address);
