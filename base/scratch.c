// SPDX-License-Identifier: Apache-2.0
#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/log.h"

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

int scratch_check(int error)
{
	if (error)
		log_error("cannot use a temporary file in %s: %s; set TMPDIR to a folder with room",
			  scratch_folder(), strerror(-error));
	return error;
}
