// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/peer.h"

#include <sys/socket.h>

#include "base/alloc.h"

enum {
	MAX_GROUPS = 256
};

bool peer_may_have_readings(int fd)
{
	struct ucred peer;
	gid_t groups[MAX_GROUPS];
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;
	if (peer.uid == 0 || peer.uid == geteuid() || peer.gid == getegid())
		return true;
	size = sizeof(groups);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	FOR_EACH(group, groups, size / sizeof(*groups))
		if (*group == getegid())
			return true;
	return false;
}
