// SPDX-License-Identifier: Apache-2.0
/* The programs that send marks in rings: accepts their connections, and reads the rings in turn. */
#pragma once

#include "agent/marks/log_limit.h"
#include "agent/marks/mark_ring.h"
#include "base/queue.h"

struct mark_senders {
	struct mark_handler *handler;
	int listener;
	/* An epoll that is readable if a sender has come, has gone, or is running out of room. */
	int events;
	/* The sender whose turn is next comes first. */
	TAILQ_HEAD(, mark_sender) all;
	size_t count;
	/* The last update could not accept every sender, and the reason was their number. */
	bool has_waiting, crowded;
	struct log_limit log_limit;
};

/*
 * A sender can pass any file, and the last close of one may block, as for a socket that lingers.
 * recv() would close those in a message, and close() those in a socket's queue. These two leave
 * that to a thread.
 */
ssize_t mark_senders_receive(int fd, void *data, size_t size);
void mark_senders_close(int *fd, bool may_block);

/* Takes ownership of the bound stream socket, even if it fails. */
int mark_senders_init(struct mark_senders *senders, int listener, struct mark_handler *handler);
void mark_senders_done(struct mark_senders *senders);

/* Accepts new senders, and finds out how far each has written. */
void mark_senders_update(struct mark_senders *senders);
/*
 * Spends a few milliseconds on the marks that the last update found. Returns when to call it again,
 * or NEVER if they have all been read.
 */
int64_t mark_senders_read(struct mark_senders *senders);
/* Counts the marks that the last update found, and that have not been read. */
uint64_t mark_senders_count_unread(const struct mark_senders *senders);
