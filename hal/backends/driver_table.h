// SPDX-License-Identifier: Apache-2.0
/* The known hwmon and IIO drivers. */
#pragma once

#include "hal/sysfs/driver.h"

/* The first row that matches applies. A row without a source ends each table. */
extern const struct driver hwmon_drivers[], iio_drivers[];
