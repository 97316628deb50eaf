// SPDX-License-Identifier: Apache-2.0
/* Replaces the folder libiio/ in a build without libiio. */
#include "hal/backends/libiio.h"

void libiio_for_each_device(const char *uri, device_visitor *visit, struct inventory *inventory)
{
	inventory_skip(inventory, &(struct device){ .path = uri }, NULL,
		       "this build has no libiio; use one made with -DRAILTRACE_WITH_IIO=ON")
		->fixable = true;
	inventory->unreachable = true;
}

struct packed_buffer *libiio_buffer_new(struct meter *meter)
{
	return NULL;
}
