// SPDX-License-Identifier: Apache-2.0
/* A report as one page that needs no network. The html_* files of other kinds are its parts. */
#pragma once

#include "agent/analysis/report/report.h"
#include "proto/write/sink.h"

/* Reads the trace again, and logs any error in that. The sink's errors are the caller's to tell. */
int html_write(const struct report *report, struct sink *sink);
