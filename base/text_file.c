// SPDX-License-Identifier: Apache-2.0
#include "base/text_file.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

/* An even number, so that no chunk ends in the middle of a UTF-16 character. */
#define CHUNK_BYTES 16384

FILE *text_file_open(const char *path)
{
	FILE *in = text_equal(path, "-") ? stdin : fopen(path, "re");

	if (!in)
		log_error("cannot read %s: %s", path, strerror(errno));
	return in;
}

/* Returns the size of the byte order mark, which is 0 if there is none. */
static size_t read_byte_order_mark(struct text_file *file, const uint8_t *start, size_t size)
{
	file->is_big_endian = size >= 2 && memcmp(start, "\xfe\xff", 2) == 0;
	file->is_utf16 = file->is_big_endian || (size >= 2 && memcmp(start, "\xff\xfe", 2) == 0);
	if (file->is_utf16)
		return 2;
	return size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* Refuses surrogates. iconv() would add 150 KiB of tables to a static binary with musl. */
static bool append_utf16(struct bytes *text, const uint8_t *from, size_t size, bool is_big_endian)
{
	uint8_t *to = bytes_reserve(text, 2 * size);

	for (; size >= 2; size -= 2, from += 2) {
		unsigned code = (unsigned)(from[!is_big_endian] << 8 | from[is_big_endian]);

		if (code >= 0xd800 && code <= 0xdfff)
			return false;
		if (code >= 0x800)
			*to++ = (uint8_t)(0xe0 | code >> 12);
		if (code >= 0x80)
			*to++ = (uint8_t)((code >= 0x800 ? 0x80 : 0xc0) | (code >> 6 & 0x3f));
		*to++ = (uint8_t)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
	}
	text->size = (size_t)(to - text->data);
	return !size;
}

int text_file_read(struct text_file *file, struct bytes *text)
{
	uint8_t chunk[CHUNK_BYTES];
	size_t size = file->interrupted ? 0 : fread(chunk, 1, sizeof(chunk), file->in);

	if (ferror(file->in) && !file->interrupted && errno != EINTR)
		return errno ? -errno : -EIO;
	file->interrupted = ferror(file->in);
	if (!size)
		return 0;

	size_t skipped = file->started ? 0 : read_byte_order_mark(file, chunk, size);

	file->started = true;
	size -= skipped;
	if (file->is_utf16 && file->interrupted)
		size -= size % 2;
	if (!file->is_utf16)
		bytes_append(text, chunk + skipped, size);
	else if (size && !append_utf16(text, chunk + skipped, size, file->is_big_endian))
		return -EILSEQ;
	return 1;
}
