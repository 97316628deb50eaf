// SPDX-License-Identifier: Apache-2.0
/* Compresses a block into a block of one packet. Only deflater_new() allocates. */
#pragma once

#include "proto/write/sink.h"

struct deflater;

struct deflater *deflater_new(void);
void deflater_free(struct deflater *deflater);
/* Compresses a block that has FRAMING_FILE. The result is valid until the next call. */
const struct block *deflater_compress_block(struct deflater *deflater, const struct block *block);
