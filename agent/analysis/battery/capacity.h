// SPDX-License-Identifier: Apache-2.0
/* A battery's capacity, as a user writes it. */
#pragma once

#include "agent/config/value.h"

struct capacity {
	double joules;
	/* NAN if only an energy was given. */
	double volts;
};

/* Parses "220mAh@3V", "3.7 V 2,200 mAh" or "0.66Wh" into a struct capacity. */
value_parser value_capacity;
