// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/output_checks.h"

#include <fcntl.h>
#include <string.h>

#include "agent/cli/common/meter_options.h"
#include "base/log.h"
#include "base/output_path.h"
#include "base/text.h"
#include "proto/packet.h"
#include "proto/write/flight_format.h"

enum content {
	/* The file is missing, empty or not a regular file, so nothing would be lost. */
	CONTENT_NONE,
	CONTENT_TRACE,
	CONTENT_FLIGHT,
	CONTENT_OTHER,
};

/* Only the first packet counts, since any large file has bytes that look like one. */
static bool starts_with_packet(int fd)
{
	uint8_t start[16] = {};
	struct wire header = { start + 1, start + sizeof(start) };
	uint64_t size;

	if (pread(fd, start, sizeof(start), 0) <= 0 || *start != TRACE_PACKET_TAG ||
	    !wire_varint(&header, &size) || size > MAX_PACKET_BYTES)
		return false;

	AUTO_FREE uint8_t *body = xcalloc((size_t)size + 1, 1);
	struct packet packet;

	/* Blank lines in a text file also parse as packets, but as empty ones. */
	return pread(fd, body, (size_t)size, header.at - start) == (ssize_t)size &&
	       packet_parse((struct wire){ body, body + size }, &packet) &&
	       (packet.kind || packet.sequence || packet.timestamp);
}

static enum content classify_existing_file(const char *path)
{
	AUTO_FREE char *target = NULL;
	struct stat status;

	if (output_path_is_stdout(path) || output_path_resolve(path, false, &target) < 0 ||
	    lstat(target, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return CONTENT_NONE;

	AUTO_CLOSE int fd = open(target, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return CONTENT_OTHER;
	if (flight_file_is_ours(fd) && flight_file_count_records(fd, 1))
		return CONTENT_FLIGHT;
	return starts_with_packet(fd) ? CONTENT_TRACE : CONTENT_OTHER;
}

static void exit_instead_of_overwriting(const char *path, const char *what)
{
	log_error("%s is %s, and would be overwritten; check the order of the arguments, or remove "
		  "it first",
		  path, what);
	exit(EXIT_USAGE);
}

void output_check_trace_path(const char *path)
{
	if (!path || !*path)
		usage_error("name the trace to write with -o FILE");
	if (output_path_is_stdout(path) && isatty(STDOUT_FILENO))
		usage_error("a trace is not for a terminal; redirect the output, or name a file");
}

void output_check_not_input(const char *path, const char *input, const char *what)
{
	if (!output_path_is_input(path, input))
		return;
	log_error("%s is %s itself; name another file",
		  text_equal(path, "-") ? "standard output" : path, what);
	exit(EXIT_USAGE);
}

void output_check_not_trace(const char *path)
{
	if (classify_existing_file(path) == CONTENT_TRACE)
		exit_instead_of_overwriting(path, "a trace");
}

void output_check_not_named_like(const char *path, const char *example)
{
	const char *extension = strrchr(path_file_name(path), '.');
	const char *other = strrchr(path_file_name(example), '.');

	if (extension && other && strcasecmp(extension, other) == 0 &&
	    classify_existing_file(path) == CONTENT_OTHER)
		exit_instead_of_overwriting(path, "not a trace");
}

void output_check_not_flight_file(const char *path)
{
	if (classify_existing_file(path) == CONTENT_FLIGHT)
		exit_instead_of_overwriting(path, "a flight recorder's file");
}

void output_check_not_config_or_command_input(const char *path, char *const *command)
{
	output_check_not_input(path, meter_options.config_path ?: RAILTRACE_CONFIG_PATH,
			       "the configuration");
	output_check_not_flight_file(path);
	if (!command)
		return;
	output_check_not_input(path, "-", "the command's standard input");
	/*
	 * Refuse to overwrite a file that the command's arguments name, unless it is a trace: a
	 * script may take the trace's name as an argument.
	 */
	for (; *command; command++) {
		const char *equals = strchr(*command, '=');

		if ((output_path_is_input(path, *command) ||
		     (equals && output_path_is_input(path, equals + 1))) &&
		    classify_existing_file(path) == CONTENT_OTHER)
			exit_instead_of_overwriting(path, "part of the command");
	}
}
