// SPDX-License-Identifier: Apache-2.0
/* A list of heap blocks that are all freed together. A zeroed pool is empty. */
#pragma once

#include "base/alloc.h"

struct pool {
	void **blocks;
	size_t count;
};

/* Takes ownership of the block, and returns it. */
static inline void *pool_take(struct pool *pool, void *block)
{
	return APPEND(pool->blocks, pool->count) = block;
}

/* Returns a copy that the pool owns, or NULL if `text` is NULL. */
static inline char *pool_strdup(struct pool *pool, const char *text)
{
	return text ? pool_take(pool, xstrdup(text)) : NULL;
}

static inline void pool_done(struct pool *pool)
{
	FOR_EACH(block, pool->blocks, pool->count)
		free(*block);
	free(pool->blocks);
}
