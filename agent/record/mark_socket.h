// SPDX-License-Identifier: Apache-2.0
/* Receives marks, and remembers the open regions so that each end can repeat its begin. */
#pragma once

#include <sys/types.h>

#include "agent/record/mark.h"
#include "base/loop.h"

/* Modes of the socket. A mark gives its sender nothing, so it need not be a privilege. */
#define MARKS_FROM_ANYONE 0666
#define MARKS_FROM_OWNER 0600

/* Zeroed, it has no place, and opening it does nothing. */
struct mark_socket {
	struct loop *loop;
	const char *path;
	mode_t mode;
	/* Also gets a MARK_LOST for each datagram that is refused. */
	void (*take)(struct mark_socket *marks, const struct mark *mark);
	int last_error;

	bool listening;
	struct watch watch;
	/* The same regions by id, and in the order that they came. */
	void *open_regions;
	TAILQ_HEAD(, open_region) arrivals;
	size_t open_count;
	int64_t quiet_until_ns;
};

/* Leaves it closed, and gives what opening would fail with now. The path must outlive it. */
int mark_socket_init(struct mark_socket *marks, struct loop *loop, const char *path, mode_t mode,
		     void (*take)(struct mark_socket *marks, const struct mark *mark));
/* Does nothing to an open socket. Logs a failure, unless the last try failed the same way. */
void mark_socket_open(struct mark_socket *marks);
/* Takes what has been sent so far. It and the next do nothing to a closed socket. */
void mark_socket_drain(struct mark_socket *marks);
/* Forgets the open regions. */
void mark_socket_close(struct mark_socket *marks);
