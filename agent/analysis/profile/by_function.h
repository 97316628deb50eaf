// SPDX-License-Identifier: Apache-2.0
/* Divides rails among functions and call stacks, by a trace's context switches and samples. */
#pragma once

#include "agent/analysis/attribute/split.h"
#include "agent/analysis/profile/profile.h"

/* Logs why if it returns NULL. The report must outlive the result. */
struct profile *attribute_by_function(const struct report *report,
				      const struct split_options *options);
