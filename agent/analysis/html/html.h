// SPDX-License-Identifier: Apache-2.0
/* Writes a report as one offline HTML page under 5 MB, from the .html, .css and .js files here. */
#pragma once

#include "agent/analysis/profile/profile.h"
#include "agent/analysis/report/report.h"
#include "proto/write/sink.h"

struct html_content {
	const struct report *report;
	/* These may be NULL. The first gives the page a table, and the second a flame graph. */
	const struct attribution *attribution;
	const struct profile *profile;
	/* The key "battery" of the report's JSON, or NULL. */
	json_t *battery;
};

/* Reads the trace a second time, and logs any read error. The caller logs the sink's errors. */
int html_write(const struct html_content *content, struct sink *sink);
/* Returns one of those files, such as "html_page.css". */
const char *html_page_file(const char *name);
