// SPDX-License-Identifier: Apache-2.0
/* Names a log's rails, and describes them for people. */
#pragma once

#include "hal/logs/layout/layout.h"
#include "hal/logs/log_handler.h"

/* Sets the name of each of the layout's rails, or else its error. */
bool rail_names_assign(struct layout *layout);

/* The caller frees what these return. `key` is a value of the column that splits the rows. */
char *rail_name_with_key(const struct layout *layout, const struct layout_rail *rail,
			 const char *key);
/* Returns a valid name that no rail of the log has yet. */
char *rail_name_make_unique(const struct log_description *description, const char *wanted);
char *rail_describe_source(const struct layout *layout, const struct layout_rail *rail,
			   const char *key);
