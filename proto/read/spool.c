// SPDX-License-Identifier: Apache-2.0
#include "proto/read/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/bytes.h"
#include "base/log.h"
#include "base/scratch.h"

int spool(int pipe)
{
	char buffer[64 * 1024];
	int fd = scratch_open(), error = MIN(fd, 0);

	for (ssize_t count; !error && (count = read(pipe, buffer, sizeof(buffer)));)
		error = count < 0 ? -errno : write_all(fd, buffer, (size_t)count);
	if (error) {
		log_error(
			"cannot copy the input to %s: %s; set TMPDIR to a folder with room for it",
			scratch_folder(), strerror(-error));
		close_descriptor(&fd);
	}
	close(pipe);
	return fd;
}
