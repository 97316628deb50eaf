// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a PPK2's metadata, a zero, a byte for the size of each read, and then its samples.
 */
#include <sys/param.h>

#include "hal/backends/ppk2/ppk2_decoder.h"
#include "tests/fuzz/fuzz.h"

/* Returns a sum over all that was decoded. */
static uint64_t decode(const struct ppk2_metadata *metadata, const uint8_t *data, size_t size,
		       size_t read_size)
{
	static struct ppk2_decoder decoder;
	static int64_t stamps[PPK2_BATCH], values[PPK2_BATCH];
	static struct volts_amps volts_amps[PPK2_BATCH];
	static uint8_t inputs[PPK2_BATCH];
	uint64_t sum = 0;
	int64_t last = 0;
	size_t total = 0;

	decoder = (struct ppk2_decoder){ *metadata, 5, true };
	for (size_t at = 0, part; at < size; at += part) {
		part = MIN(read_size, size - at);
		memcpy(decoder.bytes + decoder.size, data + at, part);
		decoder.size += part;

		ssize_t count = ppk2_decode(&decoder,
					    &(struct scans){ stamps, values, volts_amps, inputs });

		for (ssize_t i = 0; i < count; i++, total++) {
			CHECK(stamps[i] > last && stamps[i] % PPK2_PERIOD_NS == 0);
			CHECK(values[i] == SCAN_BAD_VALUE ||
			      (values[i] >= 0 && values[i] <= 501e9));
			last = stamps[i];
			sum = sum * 31 + (uint64_t)values[i] + (uint64_t)last + inputs[i];
		}
	}
	CHECK(total <= size / PPK2_SAMPLE_BYTES);
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	size_t start = strlen(text) + 2;
	struct ppk2_metadata metadata;

	ppk2_metadata_parse(text, &metadata);
	/* How the bytes are split into reads changes nothing. */
	if (start < size)
		CHECK(decode(&metadata, data + start, size - start, 1U + data[start - 1]) ==
		      decode(&metadata, data + start, size - start, 4096));
	return 0;
}
