// SPDX-License-Identifier: Apache-2.0
/* Receives marks, and remembers the open regions so that each end can repeat its begin. */
#pragma once

#include <sys/types.h>

#include "agent/core/loop.h"
#include "agent/core/mark.h"

/* Modes of the socket. A mark gives its sender nothing, so it need not be a privilege. */
#define MARKS_FROM_ANYONE 0666
#define MARKS_FROM_OWNER 0600

/* Zeroed, it is closed. */
struct mark_socket {
	struct watch watch;
	char *path;
	/* Also gets a MARK_LOST for each datagram that is refused. */
	void (*take)(struct mark_socket *marks, const struct mark *mark);
	void *open_regions;
	size_t open_count;
	int64_t quiet_until_ns;
};

int mark_socket_open(struct mark_socket *marks, struct loop *loop, const char *path, mode_t mode,
		     void (*take)(struct mark_socket *marks, const struct mark *mark));
/* Takes what has been sent so far. It and the next do nothing to a closed socket. */
void mark_socket_drain(struct mark_socket *marks);
void mark_socket_close(struct mark_socket *marks);
