// SPDX-License-Identifier: Apache-2.0
/* Writes a comparison as one offline HTML page with no script. */
#pragma once

#include "agent/analysis/compare/change.h"
#include "proto/write/sink.h"

/* The caller logs the sink's errors. */
int comparison_write_html(const struct comparison *comparison, struct sink *sink);
