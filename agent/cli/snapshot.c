// SPDX-License-Identifier: Apache-2.0
#include <fcntl.h>
#include <string.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/daemon/bus_client.h"
#include "base/log.h"
#include "hal/limits.h"
#include "proto/write/file_sink.h"
#include "proto/write/flight_format.h"

enum {
	KEY_FROM = 0x200,
	READ_SIZE = 1024 * 1024,
};

struct call {
	const char *output, *from;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key == 'o')
		call->output = text;
	else if (key == KEY_FROM)
		call->from = text;
	else if (key == ARGP_KEY_END)
		output_check_trace_path(state, call->output);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int read_flight_file(const char *path, struct bytes *content)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = -1;

	while (fd >= 0 && content->size <= MAX_FLIGHT_BYTES &&
	       (count = read(fd, bytes_reserve(content, READ_SIZE), READ_SIZE)) > 0)
		content->size += (size_t)count;
	return count < 0 ? -errno : 0;
}

static int recover(const char *path, struct output_file *file)
{
	struct bytes content = {};
	int error = read_flight_file(path, &content);
	size_t holes;
	struct bytes trace = flight_file_recover(content.data, content.size, &holes);

	if (error) {
		log_error("cannot read %s: %s", path, strerror(-error));
	} else if (!trace.size) {
		log_error(
			"%s holds no flight recorder data; after a restart, that of the run "
			"before is in FILE.previous, and that of a longer one may be in FILE.long",
			path);
		error = -ENODATA;
	} else {
		error = output_file_write(file, trace.data, trace.size);
	}
	if (holes)
		log_warning("samples are missing in %zu places, where the write budget ran out or "
			    "the file is damaged; the energy across each is still whole",
			    holes);
	bytes_done(&content);
	bytes_done(&trace);
	return error;
}

static int write_snapshot(struct file_sink *sink, void *context)
{
	const struct call *call = context;

	return call->from ? recover(call->from, sink->file) : bus_client_snapshot(sink->file->fd);
}

int command_snapshot(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0, "Write the trace here, or to standard output for -" },
		{ "from", KEY_FROM, "FILE", 0,
		  "Read a flight recorder's file, in place of asking the daemon" },
		{},
	};
	static const struct argp parser = {
		flags, parse_flag, NULL, "Save what the daemon's flight recorder holds, as a trace."
	};
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	if (call.from)
		output_check_not_input(call.output, call.from, "the flight recorder's file");
	return output_write_file(&(struct output_job){ call.output, write_snapshot, &call });
}
