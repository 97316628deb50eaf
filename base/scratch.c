// SPDX-License-Identifier: Apache-2.0
#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>

#include "base/alloc.h"

const char *scratch_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

int scratch_open(void)
{
	AUTO_FREE char *path = xasprintf("%s/railtrace-XXXXXX", scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}
