// SPDX-License-Identifier: Apache-2.0
/* Finds meters by asking every backend. */
#pragma once

#include "hal/backends/named_meter.h"
#include "hal/inventory.h"

/* Opens every meter in the sources. It may block for seconds, and logs nothing. */
struct inventory *inventory_discover(const struct sources *sources);

struct sources sources_without_named_meters(const struct sources *sources);
/* Adds a copy of the meter. */
void sources_add_named(struct sources *sources, const struct named_meter *named);
/* Frees the named meters. The sources own nothing else. */
void sources_done(struct sources *sources);
