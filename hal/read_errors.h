// SPDX-License-Identifier: Apache-2.0
/* Errors that reading a meter may return, besides a driver's own errors. */
#pragma once

#include <errno.h>

enum {
	METER_GARBAGE = EBADMSG,
	METER_NO_DATA = ENODATA,
	METER_ASLEEP = EHOSTDOWN,
	METER_GONE = ENODEV,
	/* The meter's channels have changed, so it must be discovered again. */
	METER_REWIRED = ESTALE,
};
