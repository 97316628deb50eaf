// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/output.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/cli/commands.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/file_sink.h"

enum {
	KEY_JSON = 0x300
};

const struct argp_option json_flag[] = { { "json", KEY_JSON, NULL, 0, "Print JSON" }, {} };

error_t json_flag_parse(int key, char *text, struct argp_state *state)
{
	if (key != KEY_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

void output_json(json_t *result)
{
	json_dumpf(result, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(result);
}

static const char *cure_for(int error)
{
	switch (-error) {
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "free some space, or name another place";
	case ENOENT:
		return "create the folder, or name another";
	case ETIMEDOUT:
		return "the program that reads it has stopped reading";
	case EPIPE:
		return "the program that reads it has ended";
	default:
		return "name a file in a folder that you can write to";
	}
}

void output_tell_error(const char *path, int error)
{
	log_error("cannot write %s: %s; %s", path, strerror(-error), cure_for(error));
}

void output_check_trace_path(struct argp_state *state, const char *path)
{
	if (!path || !*path)
		argp_error(state, "name the trace to write with -o FILE");
	if (text_equal(path, "-") && isatty(STDOUT_FILENO))
		argp_error(state,
			   "a trace is not for a terminal; redirect the output, or name a file");
}

bool output_is_input(const char *path, const char *input)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(input, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

void output_check_not_input(const char *path, const char *input)
{
	if (!output_is_input(path, input))
		return;
	log_error("%s is the trace itself; name another file", path);
	exit(EXIT_USAGE);
}

int output_write_file(const char *path, int (*fill)(struct file_sink *file, void *context),
		      void *context)
{
	struct file_sink file;
	int error = file_sink_open(&file, path);
	bool filled = !error && fill(&file, context) == 0;

	if (filled)
		file_sink_publish(&file);
	error = error ?: file_sink_close(&file);
	/* A reader such as head has simply seen enough. */
	if (error && error != -EPIPE)
		output_tell_error(path, error);
	return filled && !error ? EXIT_SUCCESS : EXIT_FAILURE;
}
