// SPDX-License-Identifier: Apache-2.0
/* Helpers for sorted arrays and for tsearch() trees. */
#pragma once

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* qsort(), for an array that may be NULL. */
#define SORT(array, count, compare) \
	((array) ? qsort(array, count, sizeof(*(array)), compare) : (void)0)

/* Binary search. Counts the indexes `i` that meet the condition, which must all come first. */
#define COUNT_WHILE(i, count, condition)                            \
	({                                                          \
		size_t low_ = 0;                                    \
		for (size_t high_ = (count); low_ < high_;) {       \
			size_t i = (low_ + high_) / 2;              \
			(condition) ? (low_ = i + 1) : (high_ = i); \
		}                                                   \
		low_;                                               \
	})

/* The element of a tsearch() tree that equals the key, or NULL. */
static inline void *tree_find(void *const *tree, const void *key,
			      int (*compare)(const void *, const void *))
{
	void **node = tfind(key, tree, compare);

	return node ? *node : NULL;
}

static inline void tree_add(void **tree, void *element, int (*compare)(const void *, const void *))
{
	if (!tsearch(element, tree, compare))
		abort();
}

/* Adds a heap copy of the key to the tree, and returns that copy. */
static inline void *tree_add_copy(void **tree, const void *key, size_t size,
				  int (*compare)(const void *, const void *))
{
	void *copy = memcpy(xcalloc(1, size), key, size);

	tree_add(tree, copy, compare);
	return copy;
}
