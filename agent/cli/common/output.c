// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/output.h"

#include <errno.h>

#include "agent/cli/common/output_checks.h"
#include "agent/output/formatting.h"
#include "base/log.h"
#include "proto/write/file_sink.h"

void output_print_json(json_t *result)
{
	json_dumpf(result, stdout, JSON_PRINT_FLAGS);
	putchar('\n');
	json_decref(result);
}

int output_write_file(const struct output_job *job)
{
	struct output_file file;
	struct file_sink sink;

	output_check_not_flight_file(job->path);

	int error = output_file_open(&file, job->path, NULL);

	file_sink_init(&sink, &file, job->compress);
	sink.buffers = file.path;

	bool filled = !error && job->fill(&sink, job->context) == 0;

	if (filled)
		file_sink_flush(&sink);
	file_sink_done(&sink);
	error = error ?: filled ? output_file_commit(&file) : output_file_close(&file);
	/* EPIPE needs no message: a reader such as head has exited early. */
	if (error && error != -EPIPE)
		output_log_error(job->path, error);
	else if (job->announce && file.exists)
		log_info("wrote %s", job->path);
	return filled && !error ? EXIT_SUCCESS : EXIT_FAILURE;
}
