// SPDX-License-Identifier: Apache-2.0
/* The data of the page's flame graph. */
#pragma once

#include "agent/analysis/profile/profile.h"

/*
 * Returns {"names": [NAME...], "nodes": [[PARENT, NAME, JOULES...]...]}. A node is a call with all
 * that it calls, and has joules for each rail. NAME is an index into "names". PARENT counts the
 * nodes from 1, and is 0 for a process. Parents come first, and the smallest nodes are left out.
 */
json_t *html_flame_json(const struct profile *profile, size_t max_nodes);
