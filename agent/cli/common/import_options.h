// SPDX-License-Identifier: Apache-2.0
/* The flags that say how an instrument's CSV is read. */
#pragma once

#include <argp.h>

#include "agent/analysis/import/import.h"

/* Its input is a zeroed struct import_options. */
extern const struct argp import_options_parser;

void import_options_done(struct import_options *options);
