// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/backends.h"

/* Declares NAME_backend, which the backend's own file defines, and yields its address. */
#define BACKEND(name)                                       \
	({                                                  \
		extern const struct backend name##_backend; \
		&name##_backend;                            \
	})

const struct backend *backend_at(size_t index)
{
	/* If two backends show the same meter, the earlier one keeps it. */
	const struct backend *const backends[] = {
		// clang-format off
		BACKEND(powercap),
		BACKEND(power_supply),
		BACKEND(odpm),
		BACKEND(iio),
		BACKEND(hwmon),
		BACKEND(nvml),
		BACKEND(pi5),
		BACKEND(sim),
		BACKEND(sim_buffer),
		BACKEND(scpi),
		BACKEND(exec),
		BACKEND(ppk2),
		// clang-format on
	};

	return index < COUNT_OF(backends) ? backends[index] : NULL;
}
