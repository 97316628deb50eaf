// SPDX-License-Identifier: Apache-2.0
/* Compresses a block into a block of one packet. Only deflater_new() allocates. */
#pragma once

#include "proto/write/sink.h"

struct deflater;

struct deflater *deflater_new(size_t max_block_size);
void deflater_free(struct deflater *deflater);
/* The block must be framed for a file. The result lasts until the next call. */
const struct block *deflater_pack(struct deflater *deflater, const struct block *block);
