// SPDX-License-Identifier: Apache-2.0
/* The options that say how an instrument's CSV file is read. */
#pragma once

#include "agent/analysis/import/import.h"
#include "agent/cli/common/command.h"

/* Parsing `import_flags` fills `import_options`. */
extern const struct flag_group import_flags;
extern struct import_options import_options;
