// SPDX-License-Identifier: Apache-2.0
/* Turns a command's arguments into text that is fit to store. Each array ends with NULL. */
#pragma once

#include <stddef.h>

/* Returns a copy in which *** replaces what looks like a password or a token. */
char **command_line_hide_secrets(char *const *words);
/* Accepts NULL. */
void command_line_free(char **words);
/* Returns the words as one quoted shell line, which ends in "..." if it had to be shortened. */
char *command_line_text(char *const *words, size_t max_bytes);
