// SPDX-License-Identifier: Apache-2.0
/* The rails' state in Prometheus's text format. */
#pragma once

#include "agent/record/rails.h"
#include "base/bytes.h"

/* Each call also updates the running total. */
struct bytes metrics_text(const struct rails *rails);
