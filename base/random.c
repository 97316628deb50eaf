// SPDX-License-Identifier: Apache-2.0
#include "base/random.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/random.h>

#include "base/alloc.h"
#include "base/clock.h"

/* getrandom() fails before Linux 3.17, and early in a boot. /dev/urandom works in both cases. */
static bool read_random(uint64_t *number)
{
	if (getrandom(number, sizeof(*number), GRND_NONBLOCK) == sizeof(*number))
		return true;

	AUTO_CLOSE int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);

	return fd >= 0 && read(fd, number, sizeof(*number)) == sizeof(*number);
}

uint64_t random_uuid(void)
{
	static atomic_uint calls;
	uint64_t uuid = 0;

	/* With no descriptor free either, a recording gets an id that is unique on this machine. */
	while (!(uint32_t)uuid)
		if (!read_random(&uuid))
			uuid = ((uint64_t)now_ns() + ((uint64_t)getpid() << 40) + ++calls) *
			       UINT64_C(0x9e3779b97f4a7c15);
	return uuid;
}
