// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <stdbool.h>

/* Whether the other end of a Unix socket is root, or has our user or our group. */
bool peer_may_have_readings(int fd);
