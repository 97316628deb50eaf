// SPDX-License-Identifier: Apache-2.0
/* What needs libiio. The folder libiio/ implements this, or libiio_off.c in a build without it. */
#pragma once

#include "hal/backends/scan_format.h"
#include "hal/inventory.h"

/* Visits each device of the iiod at that URI. */
void libiio_for_each_device(const char *uri, device_visitor *visit, struct inventory *inventory);
/* Returns a buffer for buffer_plan() to fill in, or NULL if libiio cannot reach the meter. */
struct packed_buffer *libiio_buffer_new(struct meter *meter);
