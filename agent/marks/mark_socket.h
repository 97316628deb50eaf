// SPDX-License-Identifier: Apache-2.0
/*
 * Receives marks in datagrams and rings, and tracks open regions so that each end gets its begin's
 * name and time.
 */
#pragma once

#include <sys/types.h>

#include "agent/marks/log_limit.h"
#include "agent/marks/mark.h"
#include "agent/marks/mark_senders.h"
#include "base/loop.h"

/* File modes for the socket. Sending a mark reveals no readings, so anyone may be allowed. */
#define MARKS_FROM_ANYONE 0666
#define MARKS_FROM_OWNER 0600

/* Set the first five fields, and zero the rest. Without a path, opening it does nothing. */
struct mark_socket {
	struct loop *loop;
	const char *path;
	mode_t mode;
	/* Also called with a MARK_LOST for each rejected datagram. */
	void (*on_mark)(struct mark_socket *marks, const struct mark *mark);
	/* Optional. Marks stay in their rings while it returns false. */
	bool (*has_room)(struct mark_socket *marks);
	int last_error;

	bool listening;
	struct watch watch;
	/* `senders` is valid only if `rings` has been added to the loop. */
	struct watch rings;
	struct mark_senders senders;
	struct mark_handler handler;
	/* The open regions, as a tsearch() tree by id and as a list in order of arrival. */
	void *open_regions;
	TAILQ_HEAD(, open_region) arrivals;
	size_t open_count, open_from_rings;
	struct log_limit log_limit;
};

/* Checks that the socket can be bound, and leaves it closed. */
int mark_socket_test_bind(struct mark_socket *marks);
/* Does nothing if the socket is open. Logs an error, unless it is the same as the last one. */
void mark_socket_open(struct mark_socket *marks);
/*
 * Handles the queued datagrams, and finds the marks that are in rings now. The loop then reads
 * those, unless the caller does. Does nothing if the socket is closed.
 */
void mark_socket_drain(struct mark_socket *marks);
/* Call it regularly, since connected senders wake the loop only if their rings fill up. */
void mark_socket_poll_senders(struct mark_socket *marks);
/* Reads some of the marks that were found. Returns when to call again, or NEVER if all are read. */
int64_t mark_socket_read_rings(struct mark_socket *marks);
/* Counts the marks that were found, and have not been read. */
uint64_t mark_socket_count_unread(const struct mark_socket *marks);
/* Also discards the open regions. Does nothing if the socket is closed. */
void mark_socket_close(struct mark_socket *marks);
