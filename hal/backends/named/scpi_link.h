// SPDX-License-Identifier: Apache-2.0
/* A TCP connection to an SCPI instrument. Only scpi_link_resolve() allocates memory. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#define SCPI_MAX_ADDRESSES 4

/* Errors of a link, besides those of a socket. */
enum {
	/* Something came that is not the one line that answers the query. */
	SCPI_OUT_OF_STEP = EPROTO,
	SCPI_CLOSED = ECONNRESET,
};

/* To initialize, set `fd` to -1 and `timeout_ns`, and zero the rest. */
struct scpi_link {
	int fd;
	int64_t timeout_ns;
	struct {
		struct sockaddr_storage storage;
		socklen_t length;
	} addresses[SCPI_MAX_ADDRESSES];
	size_t address_count;
	/* The latest reply, trimmed. */
	char reply[256];
};

/* Whether the text has the form HOST[:PORT]. */
bool scpi_link_is_target(const char *target);
/* Looks the host up. Returns NULL, or a message that the caller frees. */
char *scpi_link_resolve(struct scpi_link *link, const char *target);
int scpi_link_connect(struct scpi_link *link);
void scpi_link_close(struct scpi_link *link);
/* Sends each part between semicolons as a line. It never waits. */
int scpi_link_send(struct scpi_link *link, const char *text);

/*
 * SCPI does not say which query a reply belongs to. So these close the link if they fail, and a
 * late reply is never taken for that of the next query.
 */

/* Asks *IDN? on a new connection, and skips replies that were meant for an earlier one. */
int scpi_link_identify(struct scpi_link *link);
/* Sends the query as scpi_link_send() does, and reads one reply. */
int scpi_link_ask(struct scpi_link *link, const char *query);
