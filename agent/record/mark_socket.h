// SPDX-License-Identifier: Apache-2.0
/* Receives marks, and tracks open regions so that each end gets its begin's name and time. */
#pragma once

#include <sys/types.h>

#include "agent/record/log_limit.h"
#include "agent/record/mark.h"
#include "base/loop.h"

/* File modes for the socket. Sending a mark reveals no readings, so anyone may be allowed. */
#define MARKS_FROM_ANYONE 0666
#define MARKS_FROM_OWNER 0600

/* A zeroed struct has no path, and opening it does nothing. */
struct mark_socket {
	struct loop *loop;
	const char *path;
	mode_t mode;
	/* Also called with a MARK_LOST for each rejected datagram. */
	void (*on_mark)(struct mark_socket *marks, const struct mark *mark);
	int last_error;

	bool listening;
	struct watch watch;
	/* The open regions, as a tsearch() tree by id and as a list in order of arrival. */
	void *open_regions;
	TAILQ_HEAD(, open_region) arrivals;
	size_t open_count;
	struct log_limit log_limit;
};

/* Checks that the socket can be bound, and leaves it closed. `path` must outlive `marks`. */
int mark_socket_init_and_test_bind(struct mark_socket *marks, struct loop *loop, const char *path,
				   mode_t mode,
				   void (*on_mark)(struct mark_socket *marks,
						   const struct mark *mark));
/* Does nothing if the socket is open. Logs an error, unless it is the same as the last one. */
void mark_socket_open(struct mark_socket *marks);
/* Handles the queued datagrams. Does nothing if the socket is closed. */
void mark_socket_drain(struct mark_socket *marks);
/* Also discards the open regions. Does nothing if the socket is closed. */
void mark_socket_close(struct mark_socket *marks);
