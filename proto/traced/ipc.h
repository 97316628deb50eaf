// SPDX-License-Identifier: Apache-2.0
/* Sends and receives frames on a socket to traced. No function here blocks. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "proto/ipc.pb-c.h"
#include "proto/traced/address.h"

/* The bytes before `start` have already been sent or parsed. */
struct ipc_buffer {
	struct bytes bytes;
	size_t start;
};

struct ipc {
	int fd;
	/* The last descriptor received, or -1. Set it to -1 to take ownership. */
	int received_fd;
	uint64_t last_request_id;
	/* The first error in sending, which ipc_send_and_receive() reports. */
	int error;
	struct ipc_buffer in, out;
};

/* A network connection completes later, and frames are queued until then. */
int ipc_connect(struct ipc *ipc, const struct address *address);
void ipc_close(struct ipc *ipc);

/* Numbers the frame and sends or queues it. Returns its request id. */
uint64_t ipc_send(struct ipc *ipc, Pf__Frame *frame);
/* Sends as much of the queue as the socket takes. Returns how many bytes are left. */
size_t ipc_send_queued(struct ipc *ipc);

static inline bool ipc_has_queued(const struct ipc *ipc)
{
	return ipc->out.bytes.size > ipc->out.start;
}

/* Sends and receives what it can. Any error ends the connection. */
int ipc_send_and_receive(struct ipc *ipc);
/* Returns 1 and a frame to free, 0 if no complete frame has arrived, or a negative errno. */
int ipc_next_frame(struct ipc *ipc, Pf__Frame **frame);
