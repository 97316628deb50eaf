// SPDX-License-Identifier: Apache-2.0
/* Starts a new flight file, and keeps those of earlier runs under other names. It blocks. */
#pragma once

#include <stdbool.h>

#define FLIGHT_PREVIOUS ".previous"
#define FLIGHT_LONG ".long"

struct flight_rotation {
	/* The new file, empty and locked, or -1. */
	int fd;
	/* The caller frees these: why there is none, and its path with links resolved. */
	char *problem, *path;
	/* Which of the two names were given to another file. */
	bool new_previous, new_long;
};

/* An older file becomes PATH.previous. What that held becomes PATH.long, if it ran for longer. */
struct flight_rotation flight_rotate(const char *path);
