// SPDX-License-Identifier: Apache-2.0
/* The limits that the docs state. */
#pragma once

#define MAX_RAILS 1024
#define MAX_NAME_BYTES 200
#define MAX_CONFIG_BYTES (1024 * 1024)
#define MAX_STREAMS 64
#define MIN_RATE_HZ 0.01
#define MAX_RATE_HZ 20000
#define DEFAULT_RATE_HZ 100
