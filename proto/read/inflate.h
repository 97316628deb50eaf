// SPDX-License-Identifier: Apache-2.0
/* Decompresses Perfetto's zlib and zstd packets. */
#pragma once

#include "proto/packet.h"

/* Replaces `out` with the content. Returns -E2BIG past the limit, or -EBADMSG if damaged. */
int packet_inflate(const struct packet *packet, struct bytes *out);
