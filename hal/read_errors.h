// SPDX-License-Identifier: Apache-2.0
/* What a read can fail with, beside a driver's own errors. */
#pragma once

#include <errno.h>

enum {
	METER_GARBAGE = EBADMSG,
	METER_NO_DATA = ENODATA,
	METER_ASLEEP = EHOSTDOWN,
	METER_GONE = ENODEV,
	/* The meter now has other channels, so it must be discovered again. */
	METER_REWIRED = ESTALE,
};
