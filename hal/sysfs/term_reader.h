// SPDX-License-Identifier: Apache-2.0
/* Holds the attributes of a term open, and reads (value + offset) * scale from them. */
#pragma once

#include "hal/formula.h"

struct term_reader {
	struct attribute value_file, offset_file, scale_file;
	double offset, scale;
	int64_t reread_scale_ns;
	/* The last value, before and after the offset and scale were applied, and its time. */
	double raw, scaled;
	int64_t read_ns;
};

/* Opens the attributes that the term names. On an error, `failed` is the one that did not open. */
static inline int term_reader_open(struct term_reader *reader, const struct controls *controls,
				   const struct term *term, const char **failed)
{
	reader->scale = 1;
	return controls_open(controls, *failed = term->value, &reader->value_file)
		       ?: controls_open(controls, *failed = term->offset, &reader->offset_file)
		       ?: controls_open(controls, *failed = term->scale, &reader->scale_file);
}

static inline void term_reader_close(struct term_reader *reader)
{
	attribute_close(&reader->value_file);
	attribute_close(&reader->offset_file);
	attribute_close(&reader->scale_file);
}

/* Updates `raw` and `scaled`. Inline, because each return after a system call is mispredicted. */
static inline int term_reader_read(struct term_reader *reader, int64_t now)
{
	int error = attribute_read_number(&reader->value_file, &reader->raw);

	if (!error && now >= reader->reread_scale_ns) {
		if (attribute_is_open(&reader->offset_file))
			error = attribute_read_number(&reader->offset_file, &reader->offset);
		if (!error && attribute_is_open(&reader->scale_file))
			error = attribute_read_number(&reader->scale_file, &reader->scale);
		reader->reread_scale_ns = error ? 0 : now + SCALE_REREAD_NS;
	}
	if (error)
		return error;
	reader->scaled = (reader->raw + reader->offset) * reader->scale;
	reader->read_ns = now;
	return 0;
}
