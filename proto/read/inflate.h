// SPDX-License-Identifier: Apache-2.0
/* Opens Perfetto's compressed packets. */
#pragma once

#include "proto/packet.h"

#define MAX_PACKET_BYTES ((size_t)64 * 1024 * 1024)

/* Replaces `out` with the Trace message inside. -E2BIG past the limit, and -EBADMSG if damaged. */
int packet_inflate(const struct packet *packet, struct bytes *out);
