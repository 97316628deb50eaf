// SPDX-License-Identifier: Apache-2.0
/* Parses a meter that the user names, with --meter or in a [meter NAME] section. */
#pragma once

#include <stdio.h>

#include "hal/backends/named_meter.h"

#define MAX_NAMED_METERS 64

/* The first three return NULL, or a message that the caller frees. */

/* Parses KIND:TARGET[,KEY=VALUE...]. */
char *meter_rule_parse(struct named_meter *named, const char *text);
/* Adds one key to a meter that has been parsed. */
char *meter_rule_set(struct named_meter *named, const char *name, const char *text);
/* Checks a complete meter, and that none of the earlier ones is the same. */
char *meter_rule_check(const struct named_meter *all, size_t index);
/* Whether the text starts with a kind whose target is all the rest of the line. */
bool meter_rule_takes_whole_line(const char *text);
/* Prints every kind of meter, with its keys. */
void meter_rule_print_help(FILE *file);
