// SPDX-License-Identifier: Apache-2.0
/* Memory and clean-up helpers. Running out of memory ends the program. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
/* For functions that run for every sample. They share a few pages, which saves TLB misses. */
#define HOT __attribute__((hot))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Loops over an array, with `item` pointing at each element in turn. */
#define FOR_EACH(item, array, count) \
	for (typeof((array)[0]) *item = (array); item && item < (array) + (count); item++)

/* Grows a heap array by one element. The result is that element, to be assigned to. */
#define APPEND(array, count) \
	(*((array) = xreallocarray(array, (count) + 1, sizeof(*(array))), &(array)[(count)++]))

/* Like APPEND, but doubles the capacity, for an array that may get long. */
#define PUSH(array, count, capacity)                                                               \
	(*((count) == (capacity) ? (array) = xreallocarray(array, (capacity) = 2 * (capacity) + 8, \
							   sizeof(*(array)))                       \
				 : NULL,                                                           \
	   &(array)[(count)++]))

#define AUTO_FREE __attribute__((cleanup(free_pointer)))
#define AUTO_CLOSE __attribute__((cleanup(close_descriptor)))

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xasprintf(const char *format, ...) PRINTF(1, 2);
__attribute__((returns_nonnull)) char *xvasprintf(const char *format, va_list args) PRINTF(1, 0);
/* In a variadic function whose last named parameter is `format`, returns the formatted text. */
#define FORMAT_ARGS(format)                                 \
	({                                                  \
		va_list args;                               \
		va_start(args, format);                     \
		char *formatted = xvasprintf(format, args); \
		va_end(args);                               \
		formatted;                                  \
	})
/* Like strdup(), but returns NULL for NULL. */
char *xstrdup(const char *text);

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_descriptor(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
