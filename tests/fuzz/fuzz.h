// SPDX-License-Identifier: Apache-2.0
/* What the fuzz targets share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "agent/record/rails.h"
#include "base/alloc.h"
#include "proto/read/index.h"
#include "proto/write/sink.h"

#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *out, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* The linker sends calls of `name` here, if CMakeLists.txt lists it for the target. */
#define STAND_IN(type, name, ...)        \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Counts the errors logged. Every message is checked, and shown if $FUZZ_LOG is set. */
extern unsigned fuzz_errors;

/* The input up to its first zero. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);
/* A path in a folder of this process's own. The caller removes the file, and frees the path. */
char *fuzz_path(const char *name);

/* A file in memory that can be opened by name. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_new(const void *data, size_t size);

/* Keeps what it is given in `content`, which the caller frees. */
struct fuzz_sink {
	struct sink sink;
	struct bytes content;
};

struct fuzz_sink fuzz_sink_new(void);
/* Frees the sink's content, which must be a whole trace, and returns its index. */
struct trace_index *fuzz_read_back(struct fuzz_sink *sink);

/* Text for the user. Closing it checks that it is printable. */
struct fuzz_output {
	FILE *file;
	char *text;
	size_t size;
};

FILE *fuzz_output_open(struct fuzz_output *output);
void fuzz_output_close(struct fuzz_output *output);

/* UTF-8, with no control character but line ends. */
void check_printable(const char *text, size_t size);
void check_utf8(const char *text);
/* Not empty, UTF-8 and within the limit. */
void check_name(const char *name);
/* 0, or within the limits. */
void check_rate(double hz);
/* Their names are sound and unique, and their parents form a tree. */
void check_rails(const struct rails *rails);
