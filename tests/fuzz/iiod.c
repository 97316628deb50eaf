// SPDX-License-Identifier: Apache-2.0
/*
 * The input is iiod's answer to PRINT, in which a channel's label is looked up. No host is asked.
 */
#include <sys/socket.h>

#include "base/text.h"
#include "hal/backends/libiio/iiod_query.h"
#include "tests/fuzz/fuzz.h"

static struct fuzz_file answer;

STAND_IN(int, socket, int domain, int type, int protocol)
{
	return answer.fd;
}

#define ALWAYS(result, type, name, ...)   \
	STAND_IN(type, name, __VA_ARGS__) \
	{                                 \
		return result;            \
	}

ALWAYS(0, int, setsockopt, int fd, int level, int name, const void *value, socklen_t size)
ALWAYS(0, int, connect, int fd, const struct sockaddr *address, socklen_t size)
ALWAYS(1, ssize_t, send, int fd, const void *data, size_t size, int flags)
ALWAYS("127.0.0.1", const char *, api_context_attribute, const void *context, const char *key)
ALWAYS(NULL, const char *, iio_channel_get_name, const void *channel)
ALWAYS("voltage0", const char *, iio_channel_get_id, const void *channel)
ALWAYS(NULL, const void *, iio_channel_get_device, const void *channel)
ALWAYS("iio:device0", const char *, iio_device_get_id, const void *device)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	answer = fuzz_file_new(data, size);

	AUTO_FREE char *xml = iiod_query(NULL, "ip:127.0.0.1", "PRINT");
	AUTO_FREE char *label = iiod_find_label(xml, NULL);

	CHECK(!xml || strlen(xml) < size);
	CHECK(!label || (xml && !strchr(label, '"') && strstr(xml, label)));
	return 0;
}
