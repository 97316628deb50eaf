// SPDX-License-Identifier: Apache-2.0
/* Sorting and looking up. */
#pragma once

#include <search.h>
#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* qsort(), for an array that may be NULL. */
#define SORT(array, count, compare) \
	((array) ? qsort(array, count, sizeof(*(array)), compare) : (void)0)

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
