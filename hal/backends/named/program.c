// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/named/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/alloc.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/text.h"

#define EXIT_TIMEOUT_NS (200 * NS_PER_MS)
/* How long a program may take to release its instrument after SIGTERM. */
#define CLEAN_UP_NS (500 * NS_PER_MS)
/* So wide that no program wraps or shortens its lines. */
#define TERMINAL_COLUMNS 4096

/* Most programs hold kilobytes back if they write to a pipe, but not on a terminal. */
static int open_terminal(int ends[2])
{
	char path[64];
	struct termios settings;

	ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ends[0] >= 0 && !unlockpt(ends[0]) && !ptsname_r(ends[0], path, sizeof(path)))
		ends[1] = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ends[1] < 0 || tcgetattr(ends[1], &settings) < 0) {
		close_descriptor(&ends[0]);
		close_descriptor(&ends[1]);
		return -1;
	}
	cfmakeraw(&settings);
	tcsetattr(ends[1], TCSANOW, &settings);
	ioctl(ends[1], TIOCSWINSZ, &(struct winsize){ .ws_col = TERMINAL_COLUMNS });
	return 0;
}

static int add_to_epoll(const struct program *program, int fd)
{
	return fcntl(fd, F_SETFL, O_NONBLOCK)
		       ?: epoll_ctl(program->fd, EPOLL_CTL_ADD, fd,
				    &(struct epoll_event){ EPOLLIN });
}

static void close_descriptors(struct program *program)
{
	close_descriptor(&program->fd);
	close_descriptor(&program->in);
	close_descriptor(&program->out);
	close_descriptor(&program->err);
	program->pid = 0;
}

int program_start(struct program *program, const char *line, bool terminal)
{
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 };

	*program = (struct program){ .fd = epoll_create1(EPOLL_CLOEXEC) };

	/* Its input stays open, since some programs take the end of it as the signal to stop. */
	bool failed = program->fd < 0 || pipe2(in, O_CLOEXEC) || pipe2(err, O_CLOEXEC) ||
		      ((!terminal || open_terminal(out)) && pipe2(out, O_CLOEXEC)) ||
		      add_to_epoll(program, out[0]) || add_to_epoll(program, err[0]);
	pid_t pid = failed ? -errno
			   : child_start_group(line, (struct child_files){ in[0], out[1], err[1] });

	close_descriptor(&in[0]);
	close_descriptor(&out[1]);
	close_descriptor(&err[1]);
	program->in = in[1];
	program->out = out[0];
	program->err = err[0];
	program->pid = pid;
	if (pid < 0)
		close_descriptors(program);
	return pid < 0 ? pid : 0;
}

static void finish_stderr_line(struct program *program)
{
	if (*text_trim(program->partial)) {
		memcpy(program->stderr_line, program->partial, sizeof(program->stderr_line));
		program->has_new_stderr_line = true;
	}
	*program->partial = '\0';
}

static void read_stderr(struct program *program)
{
	char text[16384];
	ssize_t size = program->err < 0 ? -1 : read(program->err, text, sizeof(text));

	for (ssize_t i = 0; i < size; i++) {
		size_t length = strlen(program->partial);

		if (text[i] == '\n' || text[i] == '\r') {
			finish_stderr_line(program);
		} else if (length + 1 < sizeof(program->partial)) {
			program->partial[length] = text[i];
			program->partial[length + 1] = '\0';
		}
	}
	if (!size) {
		finish_stderr_line(program);
		epoll_ctl(program->fd, EPOLL_CTL_DEL, program->err, NULL);
		close_descriptor(&program->err);
	}
}

/* On a terminal, programs such as jq colour their output. A code is ESC [, numbers, a letter. */
static ssize_t remove_terminal_codes(struct program *program, char *text, size_t size)
{
	ssize_t kept = 0;

	FOR_EACH(c, text, size) {
		if (*c == '\033') {
			program->code_state = AFTER_ESCAPE;
		} else if (program->code_state == AFTER_ESCAPE && *c == '[') {
			program->code_state = IN_CODE;
		} else if (program->code_state == IN_CODE && *c >= ' ' && *c <= '~') {
			program->code_state = *c < '@' ? IN_CODE : IN_TEXT;
		} else {
			program->code_state = IN_TEXT;
			text[kept++] = *c;
		}
	}
	return kept;
}

ssize_t program_read(struct program *program, void *buffer, size_t size)
{
	read_stderr(program);

	ssize_t count = read(program->out, buffer, size);

	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	return count > 0 ? remove_terminal_codes(program, buffer, (size_t)count) : -EPIPE;
}

int program_status(struct program *program)
{
	int status = child_await(program->pid, EXIT_TIMEOUT_NS);

	/* This is as much as a pipe holds. */
	for (int i = 0; i < 4; i++)
		read_stderr(program);
	finish_stderr_line(program);
	return status;
}

void program_stop(struct program *program)
{
	char unwanted[4096];

	if (!program->pid)
		return;
	kill(-program->pid, SIGTERM);
	/*
	 * The shell exits at once, so wait for the end of the output, which all its programs hold.
	 */
	for (int64_t deadline_ns = now_ns() + CLEAN_UP_NS;
	     program_read(program, unwanted, sizeof(unwanted)) >= 0 && now_ns() < deadline_ns;)
		poll(&(struct pollfd){ program->fd, POLLIN }, 1, 10);
	child_kill_group(program->pid);
	close_descriptors(program);
}
