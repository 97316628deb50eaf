// SPDX-License-Identifier: Apache-2.0
/* Imports the rows that `railtrace export` wrote. Each row has the energy of one rail. */
#pragma once

#include "agent/analysis/import/import_stream.h"
#include "hal/logs/log_handler.h"

/* Returns NULL, or an error message that the caller frees. */
char *exported_row_import(struct import_stream *stream, const struct log_exported_row *row,
			  int64_t time_ns);
