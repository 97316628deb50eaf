// SPDX-License-Identifier: Apache-2.0
/* Frames on a socket to traced. No call here ever waits. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "proto/ipc.pb-c.h"
#include "proto/traced/address.h"

/* What lies before `start` has been dealt with. */
struct ipc_buffer {
	struct bytes bytes;
	size_t start;
};

struct ipc {
	int fd;
	/* The last descriptor that came with a frame, or -1. Set it to -1 to take it over. */
	int received_fd;
	uint64_t last_request_id;
	/* The first error in sending, which ipc_exchange() reports. */
	int error;
	struct ipc_buffer in, out;
};

/* Over a network the connection is still being made, and frames queue up until then. */
int ipc_connect(struct ipc *ipc, const struct address *address);
void ipc_close(struct ipc *ipc);

/* Numbers the frame and sends or queues it. Gives its request id. */
uint64_t ipc_send(struct ipc *ipc, Pf__Frame *frame);
/* Sends as much of the queue as the socket takes. Gives how many bytes are left. */
size_t ipc_send_queued(struct ipc *ipc);

static inline bool ipc_has_queued(const struct ipc *ipc)
{
	return ipc->out.bytes.size > ipc->out.start;
}

/* Sends and receives what it can. Any error ends the connection. */
int ipc_exchange(struct ipc *ipc);
/* Gives 1 and a frame for the caller to free, 0 if none is whole yet, or an error. */
int ipc_next_frame(struct ipc *ipc, Pf__Frame **frame);
