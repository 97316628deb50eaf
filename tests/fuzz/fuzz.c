// SPDX-License-Identifier: Apache-2.0
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <wchar.h>

#include "base/log.h"
#include "base/temp_file.h"
#include "base/text.h"
#include "hal/limits.h"

unsigned fuzz_errors;
static char *folder;

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: ERROR: this does not hold: %s\n", file, line, condition);
	abort();
}

static void take_message(int priority, const char *event, const char *rail, const char *message)
{
	if (getenv("FUZZ_LOG"))
		fprintf(stderr, "%s\n", message);
	CHECK(*message && !strchr(message, '\n'));
	check_printable(message, strlen(message));
	fuzz_errors += priority <= LOG_ERR;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
	log_redirect(take_message);
	return 0;
}

char *fuzz_text(const uint8_t *data, size_t size)
{
	return xasprintf("%.*s", (int)size, size ? (const char *)data : "");
}

static void remove_folder(void)
{
	rmdir(folder);
}

char *fuzz_path(const char *name)
{
	if (!folder) {
		folder = xasprintf("%s/railtrace-fuzz-XXXXXX", scratch_folder());
		CHECK(mkdtemp(folder) && atexit(remove_folder) == 0);
	}
	return xasprintf("%s/%s", folder, name);
}

struct fuzz_file fuzz_file_new(const void *data, size_t size)
{
	struct fuzz_file file = { memfd_create("fuzz", MFD_CLOEXEC) };

	CHECK(file.fd >= 0 && write_all(file.fd, data, size) == 0);
	CHECK(lseek(file.fd, 0, SEEK_SET) == 0);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

/* Creating a file on a disk would take longer than all the rest. */
STAND_IN(int, scratch_open, void)
{
	return fuzz_file_new(NULL, 0).fd;
}

static int keep_block(struct sink *sink, const struct block *block)
{
	bytes_append(&CONTAINER_OF(sink, struct fuzz_sink, sink)->content, block->data,
		     block->size);
	return 0;
}

struct fuzz_sink fuzz_sink_new(void)
{
	return (struct fuzz_sink){ { keep_block, FRAMING_FILE, SINK_MIN_BLOCK } };
}

struct trace_index *fuzz_read_back(struct fuzz_sink *sink)
{
	struct fuzz_file file = fuzz_file_new(sink->content.data, sink->content.size);
	struct trace_index *index =
		trace_index_open_partly_read(file.fd, &(struct bytes){}, "written");

	CHECK(index && !index->parse_error_count);
	bytes_done(&sink->content);
	return index;
}

FILE *fuzz_output_open(struct fuzz_output *output)
{
	return output->file = open_memstream(&output->text, &output->size);
}

void fuzz_output_close(struct fuzz_output *output)
{
	fclose(output->file);
	check_printable(output->text, output->size);
	free(output->text);
}

/* The C library decodes it, since the product has a decoder of its own. */
__attribute__((no_sanitize("coverage"))) void check_printable(const char *text, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		wchar_t letter = (unsigned char)text[at];

		length = letter < 0x80 ? 1 : mbrtowc(&letter, text + at, size - at, &(mbstate_t){});
		CHECK(length <= 4);
		CHECK(letter == '\n' || (letter >= ' ' && letter < 0x7f) || letter >= 0xa0);
		CHECK((letter < 0x2028 || letter > 0x202e) && (letter & 0xfffe) != 0xfffe);
	}
}

void check_utf8(const char *text)
{
	CHECK(text && mbstowcs(NULL, text, 0) != (size_t)-1);
}

void check_name(const char *name)
{
	check_utf8(name);
	CHECK(*name && strlen(name) <= MAX_NAME_BYTES);
}

void check_rate(double hz)
{
	CHECK(hz == 0 || (hz >= MIN_RATE_HZ && hz <= MAX_RATE_HZ));
}

void check_rails(const struct rails *rails)
{
	FOR_EACH(each, rails->all, rails->count) {
		const struct rail *rail = *each;
		size_t depth = 0;

		check_name(rail->name);
		if (*rail->spec.subsystem)
			check_name(rail->spec.subsystem);
		CHECK(!text_equal(strrchr(rail->name, '.'), REVERSE_SUFFIX));
		FOR_EACH(earlier, rails->all, rail->number)
			CHECK(!text_equal((*earlier)->name, rail->name));
		for (const struct rail *outer = rail->parent; outer; outer = outer->parent)
			CHECK(++depth < rails->count);
		check_rate(rail->rate_hz);
		CHECK(rail_period_ns(rail, 0, DEFAULT_RATE_HZ) > 0);
		CHECK(isnormal(rail->spec.calibration.gain) &&
		      isfinite(rail->spec.calibration.offset_w));
		CHECK(rail->spec.calibration.max_power_w > 0);
	}
}
