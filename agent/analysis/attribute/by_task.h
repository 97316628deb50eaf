// SPDX-License-Identifier: Apache-2.0
/* Divides rails among processes, threads or cgroups, by a trace's context switches. */
#pragma once

#include "agent/analysis/attribute/split.h"

/* Logs why if it returns NULL. The report must outlive the result. */
struct attribution *attribute_by_task(const struct report *report,
				      const struct split_options *options);
