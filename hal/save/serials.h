// SPDX-License-Identifier: Apache-2.0
/* Removes data that identifies a machine or its owner from a saved tree. */
#pragma once

#include "hal/save/saved_tree.h"

/* Drops the files that hold serial numbers, and replaces those numbers in paths and contents. */
void saved_tree_remove_serials(struct saved_tree *tree);
