// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "agent/analysis/compare/change.h"

/* docs/reference/compare.md lists the keys. The caller owns the result. */
json_t *comparison_json(const struct comparison *comparison);
