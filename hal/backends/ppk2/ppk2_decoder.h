// SPDX-License-Identifier: Apache-2.0
/* Parses what a Nordic PPK2 sends: its metadata, and its stream of samples. It does no I/O. */
#pragma once

#include "base/clock.h"
#include "hal/buffer.h"

#define PPK2_PERIOD_NS (10 * NS_PER_US)
#define PPK2_RANGES 5
#define PPK2_SAMPLE_BYTES 4
#define PPK2_BATCH 4096

enum ppk2_mode {
	PPK2_AMMETER = 1,
	PPK2_SOURCE = 2,
};

struct ppk2_metadata {
	/* The calibration of each range, under the meter's own names. */
	double r[PPK2_RANGES], gs[PPK2_RANGES], gi[PPK2_RANGES], o[PPK2_RANGES], s[PPK2_RANGES],
		i[PPK2_RANGES], ug[PPK2_RANGES];
	/* A shunt's resistance was missing, so its nominal value is used. */
	bool uncalibrated;
	/* Its present settings. Each is 0 if unknown. */
	double mode, millivolts;
};

/* Splits `text` in place. Returns false if it has no calibration at all. */
bool ppk2_metadata_parse(char *text, struct ppk2_metadata *metadata);

/* Set the first three fields, and zero the rest. */
struct ppk2_decoder {
	struct ppk2_metadata metadata;
	double volts;
	bool filters_spikes;

	/* Append the meter's bytes here. */
	uint8_t bytes[PPK2_BATCH * PPK2_SAMPLE_BYTES];
	size_t size;

	/* Whether `bytes` starts at a sample, and if not, how many bytes have had none. */
	bool is_aligned;
	size_t skipped;
	/* The last sample's number, which counts from 1, and its own 6-bit counter. */
	int64_t number;
	unsigned counter;

	/* The last sample's range, the samples since that changed, and two running means. */
	unsigned range, settled;
	double fast_amps, slow_amps;
	/* Negative noise and rounding, to be taken out of the next samples. */
	double carried_nw;
};

/* Takes all the samples out of `bytes`, and returns their number or -METER_GARBAGE. */
ssize_t ppk2_decode(struct ppk2_decoder *decoder, const struct scans *scans);
