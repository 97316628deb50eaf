// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/ipc.h"

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/alloc.h"

enum {
	LENGTH_SIZE = 4,
	/* The largest frame, in bytes, which is also traced's limit. */
	MAX_FRAME = 128 * 1024,
	READ_SIZE = 4096,
	KEEPALIVE_S = 10,
};

/* Returns room for that many bytes at the end of the buffer. */
static uint8_t *reserve_buffer_space(struct ipc_buffer *buffer, size_t size)
{
	struct bytes *bytes = &buffer->bytes;

	if (buffer->start &&
	    (buffer->start == bytes->size || bytes->size + size > bytes->capacity)) {
		bytes->size -= buffer->start;
		memmove(bytes->data, bytes->data + buffer->start, bytes->size);
		buffer->start = 0;
	}
	return bytes_reserve(bytes, size);
}

/* Keepalive probes detect a peer that lost power, since we send nothing while idle. */
static void enable_nodelay_and_keepalive(int fd)
{
	int on = 1, idle_s = KEEPALIVE_S;

	(void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	(void)setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	(void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 6 * idle_s }, sizeof(int));
	(void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &idle_s, sizeof(idle_s));
}

int ipc_connect(struct ipc *ipc, const struct address *address)
{
	int family = address->storage.ss_family;
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	*ipc = (struct ipc){ .fd = fd, .received_fd = -1 };
	if (fd < 0)
		return -errno;
	if (family == AF_INET || family == AF_INET6)
		enable_nodelay_and_keepalive(fd);
	if (connect(fd, (const struct sockaddr *)&address->storage, address->length) < 0 &&
	    errno != EINPROGRESS)
		return -errno;
	return 0;
}

void ipc_close(struct ipc *ipc)
{
	close_descriptor(&ipc->fd);
	close_descriptor(&ipc->received_fd);
	free(ipc->in.bytes.data);
	free(ipc->out.bytes.data);
	ipc->in = ipc->out = (struct ipc_buffer){};
}

size_t ipc_send_queued(struct ipc *ipc)
{
	struct ipc_buffer *out = &ipc->out;

	if (ipc_has_queued(ipc) && !ipc->error) {
		ssize_t sent = send(ipc->fd, out->bytes.data + out->start,
				    out->bytes.size - out->start, MSG_NOSIGNAL);

		if (sent >= 0)
			out->start += (size_t)sent;
		/* A vsock that is still connecting says ENOTCONN where TCP says EAGAIN. */
		else if (errno != EAGAIN && errno != EINTR && errno != ENOTCONN)
			ipc->error = -errno;
	}
	return out->bytes.size - out->start;
}

uint64_t ipc_send(struct ipc *ipc, Pf__Frame *frame)
{
	frame->has_request_id = true;
	frame->request_id = ++ipc->last_request_id;

	size_t size = pf__frame__get_packed_size(frame);
	uint32_t length = htole32((uint32_t)size);
	uint8_t *at = reserve_buffer_space(&ipc->out, LENGTH_SIZE + size);

	memcpy(at, &length, LENGTH_SIZE);
	ipc->out.bytes.size += LENGTH_SIZE + pf__frame__pack(frame, at + LENGTH_SIZE);
	ipc_send_queued(ipc);
	return frame->request_id;
}

static void store_received_descriptor(struct ipc *ipc, struct msghdr *message)
{
	struct cmsghdr *control = CMSG_FIRSTHDR(message);

	if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
		return;
	for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= control->cmsg_len; i++) {
		close_descriptor(&ipc->received_fd);
		memcpy(&ipc->received_fd, CMSG_DATA(control) + i * sizeof(int), sizeof(int));
	}
}

int ipc_send_and_receive(struct ipc *ipc)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct iovec room = { reserve_buffer_space(&ipc->in, READ_SIZE), READ_SIZE };
	struct msghdr message = {
		.msg_iov = &room,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	ipc_send_queued(ipc);
	if (ipc->error)
		return ipc->error;

	ssize_t size = recvmsg(ipc->fd, &message, MSG_CMSG_CLOEXEC);

	if (size < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -errno;
	store_received_descriptor(ipc, &message);
	ipc->in.bytes.size += (size_t)size;
	return size ? 0 : -ECONNRESET;
}

int ipc_next_frame(struct ipc *ipc, Pf__Frame **frame)
{
	struct ipc_buffer *in = &ipc->in;
	uint32_t size;

	if (in->bytes.size - in->start < LENGTH_SIZE)
		return 0;
	memcpy(&size, in->bytes.data + in->start, LENGTH_SIZE);
	size = le32toh(size);
	if (size > MAX_FRAME)
		return -EPROTO;
	if (in->bytes.size - in->start < LENGTH_SIZE + size)
		return 0;
	*frame = pf__frame__unpack(NULL, size, in->bytes.data + in->start + LENGTH_SIZE);
	in->start += LENGTH_SIZE + size;
	return *frame ? 1 : -EPROTO;
}
