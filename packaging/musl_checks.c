// SPDX-License-Identifier: Apache-2.0
/*
 * For build-static.sh only. Debian has no libraries for musl, and its static ones call these
 * checked functions of glibc's. `room` is the size of the destination.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL_WITH_ARGUMENTS(call)       \
	({                              \
		va_list args;           \
		va_start(args, format); \
		int length = (call);    \
		va_end(args);           \
		length;                 \
	})

static size_t checked(size_t size, size_t room)
{
	if (size > room)
		abort();
	return size;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the names are glibc's.
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return memcpy(to, from, checked(size, room));
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	return memcpy(to, from, checked(strlen(from) + 1, room));
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
	return strncpy(to, from, checked(size, room));
}

int __vsnprintf_chk(char *to, size_t size, int level, size_t room, const char *format, va_list args)
{
	return vsnprintf(to, checked(size, room), format, args);
}

int __snprintf_chk(char *to, size_t size, int level, size_t room, const char *format, ...)
{
	return CALL_WITH_ARGUMENTS(vsnprintf(to, checked(size, room), format, args));
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...)
{
	int size = CALL_WITH_ARGUMENTS(vsnprintf(NULL, 0, format, args)) + 1;

	return CALL_WITH_ARGUMENTS(vsnprintf(to, checked((size_t)size, room), format, args));
}

int __vfprintf_chk(FILE *out, int level, const char *format, va_list args)
{
	return vfprintf(out, format, args);
}

int __fprintf_chk(FILE *out, int level, const char *format, ...)
{
	return CALL_WITH_ARGUMENTS(vfprintf(out, format, args));
}
// NOLINTEND(bugprone-reserved-identifier)
