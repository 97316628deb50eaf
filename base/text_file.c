// SPDX-License-Identifier: Apache-2.0
#include "base/text_file.h"

#include <errno.h>
#include <iconv.h>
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

void text_file_done(struct text_file *file)
{
	if (file->decoder)
		iconv_close(file->decoder);
	file->decoder = NULL;
}

/* Returns the size of the byte order mark, which is 0 if there is none, or a negative errno. */
static int read_byte_order_mark(struct text_file *file, const char *start, size_t size)
{
	/* UCS-2, since a static binary has no module for UTF-16 to load. */
	static const struct {
		const char *mark, *encoding;
	} marks[] = { { "\xef\xbb\xbf" }, { "\xff\xfe", "UCS-2LE" }, { "\xfe\xff", "UCS-2BE" } };

	FOR_EACH(known, marks, COUNT_OF(marks)) {
		size_t length = strlen(known->mark);

		if (size < length || memcmp(start, known->mark, length) != 0)
			continue;

		iconv_t decoder = known->encoding ? iconv_open("UTF-8", known->encoding) : NULL;

		if ((intptr_t)decoder == -1)
			return -EILSEQ;
		file->decoder = decoder;
		return (int)length;
	}
	return 0;
}

int text_file_read(struct text_file *file, struct bytes *text)
{
	char chunk[CHUNK_BYTES];
	size_t size = file->interrupted ? 0 : fread(chunk, 1, sizeof(chunk), file->in);

	if (ferror(file->in) && !file->interrupted && errno != EINTR)
		return errno ? -errno : -EIO;
	file->interrupted = ferror(file->in);
	if (!size)
		return 0;

	int skipped = file->started ? 0 : read_byte_order_mark(file, chunk, size);

	if (skipped < 0)
		return skipped;
	file->started = true;
	size -= (size_t)skipped;

	char *from = chunk + skipped;

	if (!file->decoder) {
		bytes_append(text, from, size);
		return 1;
	}

	if (file->interrupted)
		size -= size % 2;

	size_t room = 2 * sizeof(chunk);
	char *to = (char *)bytes_reserve(text, room);

	if (iconv(file->decoder, &from, &size, &to, &room) == (size_t)-1)
		return -EILSEQ;
	text->size = (size_t)(to - (char *)text->data);
	return 1;
}
