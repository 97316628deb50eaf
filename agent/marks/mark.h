// SPDX-License-Identifier: Apache-2.0
/* Parses a mark's datagram: "KIND ID TIME NAME", then optionally a tab and the name of a set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mark_kind {
	MARK_BEGIN,
	MARK_END,
	MARK_INSTANT,
	/* Reports marks that the sender had to drop. `id` is their number. */
	MARK_LOST,
};

struct mark {
	enum mark_kind kind;
	uint64_t id;
	int64_t time_ns;
	/* Either may be NULL. A set groups the regions of one operation. */
	const char *name, *set;
	/* For MARK_END, the time of the matching begin if known. Otherwise 0. */
	int64_t start_ns;
	/* For a logic input, the rail whose samples the mark's time comes from. Otherwise NULL. */
	const char *rail;
	/* For MARK_END, how many items (frames, requests) the region handled, if it says so. */
	bool has_items;
	uint64_t items;
};

/*
 * Splits `text` in place, and `mark` points into it. A time of 0 is replaced by `now_ns`. Returns
 * NULL, or an error message.
 */
const char *mark_parse(char *text, int64_t now_ns, struct mark *mark);
/* Returns NULL and stores the count, or returns an error message. */
const char *mark_parse_items(const char *text, uint64_t *items);
/* Returns NULL if `name` is valid as a mark's name or set, or else an error message. */
const char *mark_check_name(const char *name);
