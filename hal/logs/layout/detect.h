// SPDX-License-Identifier: Apache-2.0
/* Finds a log's header and its first row of data, and works out what each column holds. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Sets the layout's header, first row, columns and choices, or else its error. */
bool detect_header_and_columns(struct layout *layout);
