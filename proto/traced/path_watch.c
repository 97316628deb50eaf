// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/path_watch.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/alloc.h"

static bool watch_nearest_folder(int fd, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	for (char *folder = dirname(copy);; folder = dirname(folder)) {
		if (inotify_add_watch(fd, folder, IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF) >= 0)
			return true;
		if (errno != ENOENT || strlen(folder) == 1)
			return false;
	}
}

bool path_watch_update(int *fd, const char *const *paths)
{
	bool can_wait = *fd >= 0;
	char events[4096];

	if (*fd < 0)
		*fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	while (read(*fd, events, sizeof(events)) > 0)
		can_wait = false;
	for (; *paths; paths++)
		can_wait &= watch_nearest_folder(*fd, *paths);
	return can_wait;
}
