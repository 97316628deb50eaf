// SPDX-License-Identifier: Apache-2.0
/* What the commands that read one trace have in common. */
#pragma once

#include <argp.h>

/* Takes the file's name, and insists on exactly one. For the end of a command's parser. */
error_t trace_argument_parse(int key, char *text, struct argp_state *state, const char **path);
