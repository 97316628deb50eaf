// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/daemon/bus_client.h"
#include "base/log.h"
#include "hal/limits.h"
#include "proto/write/file_sink.h"
#include "proto/write/flight_format.h"

#define READ_SIZE ((size_t)1024 * 1024)

static struct {
	const char *output, *from;
} args;

static const struct flag flags[] = {
	FLAG_TRACE_OUTPUT(&args.output),
	{ "from", 0, "FILE", flag_store_text, &args.from,
	  "Read this flight recorder file instead of asking the daemon" },
	{},
};

static int read_flight_file(const char *path, struct bytes *content)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = -1;

	while (fd >= 0 && content->size <= MAX_FLIGHT_BYTES &&
	       (count = read(fd, bytes_reserve(content, READ_SIZE), READ_SIZE)) > 0)
		content->size += (size_t)count;
	return count < 0 ? -errno : 0;
}

static int write_trace_from_flight_file(const char *path, struct output_file *file)
{
	struct bytes content = {};
	int error = read_flight_file(path, &content);
	size_t holes;
	struct bytes trace = flight_file_recover(content.data, content.size, &holes);

	if (error) {
		log_error("cannot read %s: %s", path, strerror(-error));
	} else if (!trace.size) {
		log_error("%s holds no flight recorder data; after a restart, the previous run's "
			  "data is in FILE.previous, and a longer run's may be in FILE.long",
			  path);
		error = -ENODATA;
	} else {
		error = output_file_write(file, trace.data, trace.size);
	}
	if (holes)
		log_warning("samples are missing in %zu places, where the write budget ran out or "
			    "the file is damaged; no energy is lost across them",
			    holes);
	bytes_done(&content);
	bytes_done(&trace);
	return error;
}

static int write_snapshot(struct file_sink *sink, void *context)
{
	return args.from ? write_trace_from_flight_file(args.from, sink->file)
			 : bus_client_snapshot(sink->file->fd);
}

static int run(char **arguments, size_t count)
{
	output_check_trace_path(args.output);
	if (args.from)
		output_check_not_input(args.output, args.from, "the flight recorder's file");
	return output_write_file(&(struct output_job){ args.output, write_snapshot });
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Save the daemon's flight recorder as a trace",
	.description = "Save the contents of the daemon's flight recorder as a trace.",
	.flags = flags,
	.run = run,
};
