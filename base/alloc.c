// SPDX-License-Identifier: Apache-2.0
#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *abort_if_null(void *memory)
{
	if (!memory) {
		fputs("railtrace: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return abort_if_null(calloc(count ?: 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
	return abort_if_null(reallocarray(array, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return text ? abort_if_null(strdup(text)) : NULL;
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return abort_if_null(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	return FORMAT_ARGS(format);
}
