// SPDX-License-Identifier: Apache-2.0
/* The rails' state in Prometheus's text format. */
#pragma once

#include "agent/record/rails.h"
#include "base/bytes.h"

/* Returns the metrics as text. Each call also updates the total energy of all rails. */
struct bytes metrics_text(const struct rails *rails);
