// SPDX-License-Identifier: Apache-2.0
/* Finds a log's header and its first row of data, and works out what each column holds. */
#pragma once

#include "hal/logs/layout.h"

/* Logs the reason if it fails. Call layout_done() either way. */
int detect_layout(struct layout *layout, const struct rows *rows,
		  const struct log_options *options);
