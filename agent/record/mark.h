// SPDX-License-Identifier: Apache-2.0
/* A mark, as it comes in a datagram: "KIND ID TIME NAME", then optionally a tab and a set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum mark_kind {
	MARK_BEGIN,
	MARK_END,
	MARK_INSTANT,
	/* The sender could not deliver as many marks as the id says. */
	MARK_LOST,
};

struct mark {
	enum mark_kind kind;
	uint64_t id;
	int64_t time_ns;
	/* NULL if it has none. */
	const char *name, *set;
	/* For an end whose begin is known, else 0. */
	int64_t start_ns;
};

/* Cuts the text up, and points into it. Gives NULL, or what is wrong. A time of 0 becomes `now_ns`.
 */
const char *mark_parse(char *text, int64_t now_ns, struct mark *mark);
/* Gives NULL, or what is wrong with it as a name or a set. */
const char *mark_check_name(const char *name);
