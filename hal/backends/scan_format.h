// SPDX-License-Identifier: Apache-2.0
/* Converts the bytes of an IIO buffer's scans to power. Each raw value in a scan is an element. */
#pragma once

#include "hal/buffer.h"
#include "hal/formula.h"

/* One value within a scan. */
struct element {
	/* The sysfs attributes of this IIO channel. `value` identifies the channel. */
	struct term term;
	/* The driver declares it unsigned, but it is not. */
	bool is_really_signed;

	/* Its byte offset in the scan, and its format. The backend sets these at each start. */
	size_t at;
	unsigned bytes, bits, shift;
	bool is_signed, is_big_endian;
	double offset, scale;
};

/* Whether the element's bytes, bits and shift are consistent. */
bool element_is_decodable(const struct element *element);

/* How to compute one channel's power from a scan. Each int is an element's index, or -1. */
struct scan_formula {
	int factors[2], direction, volts, amps;
	double unit, volts_amps_unit;
};

struct scan_format {
	/* The first `power_element_count` are needed for power, the rest for volts and amps. */
	struct element *elements;
	size_t element_count, power_element_count;
	/* One for each channel. */
	struct scan_formula *formulas;
	size_t formula_count;
	size_t scan_size;
	/* Its `bytes` is 0 if the scans have no timestamps. */
	struct element stamp;
};

/* A buffer whose scans come as such bytes. */
struct packed_buffer {
	struct buffer buffer;
	struct scan_format format;
};

/*
 * Sets up the elements from one formula for each of the meter's channels. Call it once. Returns
 * false if a power needs a term for which `can_scan` returns false.
 */
bool scan_format_plan(struct scan_format *format, struct meter *meter,
		      const struct formula *formulas,
		      bool (*can_scan)(void *context, const struct term *term), void *context);
size_t scan_format_elements_used(const struct scan_format *format,
				 const struct buffer_request *request);
void scan_format_decode(const struct scan_format *format, const uint8_t *data, size_t count,
			const struct scans *scans);
