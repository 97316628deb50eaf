// SPDX-License-Identifier: Apache-2.0
/* Lays the rows of `top` out on a terminal of any size. */
#pragma once

#include "agent/live/top_view.h"

struct top_scroll {
	/* The index of the first visible row. top_screen_draw() clamps it to the valid range. */
	int first_row;
	/* Set by drawing: how many rows fit. */
	int page;
};

void top_screen_draw(const struct top_view *view, int64_t elapsed_ns, struct top_scroll *scroll);
