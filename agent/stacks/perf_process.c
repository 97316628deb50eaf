// SPDX-License-Identifier: Apache-2.0
#include "agent/stacks/perf_process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/text.h"

#define MAX_MESSAGE_BYTES 16384
#define MAX_QUOTE_BYTES 100
#define EXIT_NOT_FOUND 127

int perf_process_start(struct perf_process *perf, const char *arguments, int in, int out)
{
	int lifeline[2], sockets[2];

	if (pipe2(lifeline, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int their_lifeline = lifeline[0];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0) {
		close(lifeline[1]);
		return -errno;
	}

	AUTO_CLOSE int their_socket = sockets[1];
	/* Standard input is taken by the lifeline, so the child inherits `in` as a further file. */
	AUTO_CLOSE int inherited = in < 0 ? -1 : fcntl(in, F_DUPFD, 10);
	AUTO_FREE char *input =
		in < 0 ? xstrdup("/dev/null") : xasprintf("/proc/self/fd/%d", inherited);
	/* A user's perf configuration could change the output. */
	AUTO_FREE char *line = xasprintf(
		"export LC_ALL=C PERF_CONFIG_NOSYSTEM=1 PERF_CONFIG_NOGLOBAL=1; exec perf %s <%s",
		arguments, input);
	pid_t pid =
		child_start_group(line, (struct child_files){ their_lifeline, out, their_socket });

	if (pid < 0) {
		close(lifeline[1]);
		close(sockets[0]);
		return pid;
	}
	*perf = (struct perf_process){ pid, lifeline[1], sockets[0] };
	return 0;
}

bool perf_process_read_messages(struct perf_process *perf)
{
	char buffer[4096];
	ssize_t size;

	while ((size = recv(perf->socket, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0)
		if (perf->messages.size < MAX_MESSAGE_BYTES)
			bytes_append(&perf->messages, buffer, (size_t)size);
	return size < 0 && (errno == EAGAIN || errno == EINTR);
}

static char *first_line_with_a_cause(char *text)
{
	for (char *line; (line = strsep(&text, "\n"));)
		if (*(line = text_trim(line)) && !text_is_one_of(line, "Error: Warning:") &&
		    !strstr(line, "[ perf record: "))
			return line;
	return NULL;
}

char *perf_process_explain_failure(struct perf_process *perf, int status)
{
	static const struct {
		const char *sign, *explanation;
	} known[] = {
		{ "perf_event_paranoid", "the kernel refused perf; run as root, or lower "
					 "kernel.perf_event_paranoid to 2 to "
					 "sample a command, or to 0 to sample the whole machine" },
		{ "unknown option", "this perf is too old; install version 5.10 or later" },
		{ "No space left",
		  "perf's file filled the disk; set TMPDIR to a folder with more room" },
		{ "size limit", "perf's file took half of the free space; set TMPDIR to a folder "
				"with more room, or lower --stack-rate" },
	};

	perf_process_read_messages(perf);
	bytes_append(&perf->messages, "", 1);

	char *text = (char *)perf->messages.data;

	if (status == EXIT_NOT_FOUND)
		return xstrdup("perf is not installed; it is in the package linux-perf on Debian, "
			       "linux-tools-generic on Ubuntu and perf on Fedora");
	FOR_EACH(cause, known, COUNT_OF(known))
		if (strstr(text, cause->sign))
			return xstrdup(cause->explanation);

	const char *line = first_line_with_a_cause(text);
	AUTO_FREE char *quote = line ? text_to_valid_utf8(line, MAX_QUOTE_BYTES) : NULL;
	char *explanation = status < 0	   ? xstrdup("perf did not answer")
			    : status > 128 ? xasprintf("perf was ended by signal %d", status - 128)
					   : xasprintf("perf exited with status %d", status);

	if (quote)
		text_append(&explanation, " ", "and said: %s", quote);
	return explanation;
}

void perf_process_done(struct perf_process *perf)
{
	if (!perf->pid)
		return;
	child_kill_group(perf->pid);
	close(perf->lifeline);
	close(perf->socket);
	bytes_done(&perf->messages);
	*perf = (struct perf_process){};
}
