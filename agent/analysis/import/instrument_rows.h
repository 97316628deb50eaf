// SPDX-License-Identifier: Apache-2.0
/* Imports the rows of an instrument's log. Each row has a reading for every rail. */
#pragma once

#include "agent/analysis/import/importer.h"

/* Logs any error that it returns. */
int instrument_row_import(struct importer *importer, const struct row *row, int64_t time_ns);
