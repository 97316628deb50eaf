// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/piped_input.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/output_file.h"
#include "base/process.h"

struct piped_input {
	FILE *in;
	int signal_fd;
	bool interrupted;
	/* Bytes that were in the pipe when the signal came, and are not yet read. */
	int remaining;
};

/* Leaves the signal pending, so that it also interrupts a blocked write of the output. */
static ssize_t read_input(void *cookie, char *data, size_t size)
{
	struct piped_input *input = cookie;
	int fd = fileno(input->in);
	struct pollfd fds[] = { { fd, POLLIN }, { input->signal_fd, POLLIN } };

	while (poll(fds, COUNT_OF(fds), -1) < 0 && errno == EINTR)
		;
	if (fds[1].revents && !input->interrupted) {
		input->interrupted = true;
		ioctl(fd, FIONREAD, &input->remaining);
	}
	if (input->interrupted)
		size = MIN(size, (size_t)input->remaining);

	ssize_t count = size ? read(fd, data, size) : 0;

	if (input->interrupted && count > 0)
		input->remaining -= (int)count;
	/* Ctrl-C also kills the writer, perhaps in the middle of a line. */
	if (!count && output_is_interrupted()) {
		errno = EINTR;
		return -1;
	}
	return count;
}

static int close_input(void *cookie)
{
	AUTO_FREE struct piped_input *input = cookie;

	close(input->signal_fd);
	return fclose(input->in);
}

FILE *piped_input_open(FILE *in)
{
	struct stat status;

	if (fstat(fileno(in), &status) < 0 || S_ISREG(status.st_mode))
		return in;

	struct piped_input *input = xcalloc(1, sizeof(*input));
	FILE *stream = fopencookie(input, "r",
				   (cookie_io_functions_t){ read_input, .close = close_input });

	if (!stream)
		abort();
	*input = (struct piped_input){ in, process_catch_stop_signals(false) };
	return stream;
}
