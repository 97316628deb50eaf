// SPDX-License-Identifier: Apache-2.0
/* A list of messages for the user, in order and without repeats. A zeroed list is empty. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

struct warnings {
	char **all;
	size_t count;
	/* The most messages to keep, or 0 for no limit. */
	size_t limit;
};

/*
 * Stores the message as valid UTF-8 and returns the stored copy. Returns NULL if the list is full
 * or already has that message.
 */
const char *warnings_add(struct warnings *warnings, const char *format, ...) PRINTF(2, 3);
/* Like warnings_add(), for a heap string, which this function frees. NULL adds nothing. */
const char *warnings_add_and_free(struct warnings *warnings, char *message);
/* Frees the messages. The list is then empty, and keeps its limit. */
void warnings_done(struct warnings *warnings);

static inline bool warnings_are_full(const struct warnings *warnings)
{
	return warnings->limit && warnings->count >= warnings->limit;
}
