// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/output.h"

#include "agent/cli/common/output_checks.h"
#include "base/log.h"
#include "proto/write/file_sink.h"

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

int output_write_file(const struct output_job *job)
{
	struct output_file file;
	struct file_sink sink;

	output_check_not_flight_file(job->path);

	int error = output_file_open(&file, job->path, NULL);

	file_sink_init(&sink, &file, job->compress);

	bool filled = !error && job->fill(&sink, job->context) == 0;

	file_sink_done(&sink);
	error = error ?: filled ? output_file_commit(&file) : output_file_close(&file);
	/* A reader such as head has simply seen enough. */
	if (error && error != -EPIPE)
		output_log_error(job->path, error);
	else if (job->announce && file.exists)
		log_info("wrote %s", job->path);
	return filled && !error ? EXIT_SUCCESS : EXIT_FAILURE;
}
