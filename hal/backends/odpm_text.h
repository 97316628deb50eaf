// SPDX-License-Identifier: Apache-2.0
/* Parses a Pixel's energy_value file, in ODPM's format or the older PAC1934 one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	ODPM_MAX_LINES = 64
};

struct odpm_line {
	const char *rail;
	/* The N of CH<N>, or -1 in the older format. */
	int channel;
	/* When the channel started to measure this rail, in milliseconds since boot. */
	int64_t start_ms;
	/* Negative if the line's number is garbage. */
	int64_t energy_uj;
};

struct odpm_text {
	int64_t time_ms;
	struct odpm_line lines[ODPM_MAX_LINES];
	size_t line_count;
};

/* Parses the file's text in place, so the result points into it. Skips malformed lines. */
int odpm_parse(char *text, struct odpm_text *parsed);
