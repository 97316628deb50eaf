// SPDX-License-Identifier: Apache-2.0
/* Imports the rows that `railtrace export` wrote. Each row has the energy of one rail. */
#pragma once

#include "agent/analysis/import/importer.h"

/* Logs any error that it returns. */
int exported_row_import(struct importer *importer, const struct row *row, int64_t time_ns);
