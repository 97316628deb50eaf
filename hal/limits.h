// SPDX-License-Identifier: Apache-2.0
/* The limits and default rates that the docs state. */
#pragma once

#define MAX_RAILS 1024
#define MAX_NAME_BYTES 200
#define MAX_CONFIG_BYTES (1024 * 1024)
#define MAX_STREAMS 64
#define MIN_RATE_HZ 0.01
#define MAX_RATE_HZ 20000
#define MAX_SIM_SCAN_HZ 2000000
#define MIN_FLIGHT_BYTES (64 * 1024)
#define MAX_FLIGHT_BYTES (256 * 1024 * 1024)
#define MAX_TRIGGERS 64
#define MAX_OPEN_REGIONS 10000

#define DEFAULT_RATE_HZ 100
/* The rate for the flight recorder and the metrics, which run all the time. */
#define BACKGROUND_RATE_HZ 10
