// SPDX-License-Identifier: Apache-2.0
/*
 * Preloaded, counts a process's allocations in the first 8 bytes of $ALLOCATIONS_FILE, where
 * another process can watch them.
 */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc's allocator, by the names that are not replaced here. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static _Atomic uint64_t before_main, *allocations = &before_main;

__attribute__((constructor)) static void map_counter(void)
{
	int fd = open(getenv("ALLOCATIONS_FILE") ?: "", O_RDWR | O_CLOEXEC);
	void *counter = mmap(NULL, sizeof(*allocations), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (counter == MAP_FAILED)
		abort();
	close(fd);
	allocations = counter;
}

static void *counted(void *memory)
{
	++*allocations;
	return memory;
}

void *malloc(size_t size)
{
	return counted(real_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return counted(real_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	return counted(real_realloc(ptr, size));
}

void *memalign(size_t alignment, size_t size)
{
	return counted(real_memalign(alignment, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = memalign(alignment, size);
	return *memptr ? 0 : ENOMEM;
}
