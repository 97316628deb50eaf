// SPDX-License-Identifier: Apache-2.0
/* Logs how an import interpreted the file, and warns of likely mistakes. */
#pragma once

#include "agent/analysis/import/importer.h"

void import_log_summary(const struct importer *importer);
