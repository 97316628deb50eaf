// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/ppk2/ppk2_decoder.h"

#include <endian.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/text.h"

#define VOLTS_PER_STEP (4 * 1.8 / 163840)
#define COUNTER_VALUES 64U
/* Samples have no framing, so this many in a row must count up to show where one starts. */
#define SYNC_SAMPLES 16
/* Samples to drop after realigning, since a damaged one's counter may fit by chance. */
#define UNTRUSTED_SAMPLES 4U
#define MAX_SKIPPED_BYTES 16384
/* Far beyond the meter's 1 A, so that only a corrupt calibration gives it. */
#define MAX_AMPS 100
/* The most negative current that is carried forward, summed over samples. */
#define MAX_CARRIED_AMPS 1e-3

/* A change of range disturbs this many samples. Nordic's program replaces them likewise. */
#define SPIKE_SAMPLES 3
#define FAST_WEIGHT 0.18
#define SLOW_WEIGHT 0.06

static double *find_value(struct ppk2_metadata *metadata, const char *key)
{
	const struct {
		const char *name;
		double *values;
	} arrays[] = { { "R", metadata->r },  { "GS", metadata->gs }, { "GI", metadata->gi },
		       { "O", metadata->o },  { "S", metadata->s },   { "I", metadata->i },
		       { "UG", metadata->ug } };
	size_t length = strcspn(key, "01234");

	if (strcasecmp(key, "mode") == 0)
		return &metadata->mode;
	if (strcasecmp(key, "VDD") == 0)
		return &metadata->millivolts;
	FOR_EACH(array, arrays, key[length] && !key[length + 1] ? COUNT_OF(arrays) : 0)
		if (strlen(array->name) == length && strncasecmp(key, array->name, length) == 0)
			return &array->values[key[length] - '0'];
	return NULL;
}

bool ppk2_metadata_parse(char *text, struct ppk2_metadata *metadata)
{
	static const double nominal_ohms[PPK2_RANGES] = { 1031.64, 101.65, 10.15, 0.94, 0.043 };
	bool is_ppk2 = false;

	*metadata = (struct ppk2_metadata){ .gs = { 1, 1, 1, 1, 1 } };
	for (char *line, *end; (line = strsep(&text, "\n"));) {
		double *value = find_value(metadata, text_trim(strsep(&line, ":")));

		if (!value || !line)
			continue;

		double number = strtod(line, &end);

		is_ppk2 |= value != &metadata->mode && value != &metadata->millivolts;
		if (end != line && isfinite(number))
			*value = number;
	}
	for (size_t range = 0; range < PPK2_RANGES; range++) {
		metadata->uncalibrated |= metadata->r[range] <= 0;
		metadata->r[range] =
			metadata->r[range] > 0 ? metadata->r[range] : nominal_ohms[range];
		metadata->gi[range] = metadata->gi[range] ?: 1;
		metadata->ug[range] = metadata->ug[range] ?: 1;
	}
	return is_ppk2;
}

struct sample {
	unsigned adc, range, counter;
	uint8_t inputs;
};

static struct sample sample_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	word = le32toh(word);
	return (struct sample){ word & 0x3fff, word >> 14 & 7, word >> 18 & 0x3f,
				(uint8_t)(word >> 24) };
}

/* Whether the sample is valid, and the next one follows it. If not, either may be damaged. */
static bool is_followed(const uint8_t *bytes)
{
	struct sample sample = sample_at(bytes), next = sample_at(bytes + PPK2_SAMPLE_BYTES);

	return sample.range < PPK2_RANGES && next.counter == (sample.counter + 1) % COUNTER_VALUES;
}

static bool starts_samples(const uint8_t *bytes)
{
	for (size_t i = 0; i + 1 < SYNC_SAMPLES; i++)
		if (!is_followed(bytes + i * PPK2_SAMPLE_BYTES))
			return false;
	return true;
}

static double calibrated_amps(const struct ppk2_decoder *decoder, struct sample sample)
{
	const struct ppk2_metadata *cal = &decoder->metadata;
	unsigned n = sample.range;
	double x = (sample.adc - cal->o[n] / 4) * VOLTS_PER_STEP / cal->r[n];

	return cal->ug[n] *
	       ((cal->gs[n] * x + cal->gi[n]) * x + cal->s[n] * decoder->volts + cal->i[n]);
}

static double without_spike(struct ppk2_decoder *decoder, unsigned range, double amps)
{
	bool is_top = range == PPK2_RANGES - 1;

	decoder->settled = range == decoder->range ? MIN(decoder->settled + 1, SPIKE_SAMPLES) : 0;
	decoder->range = range;
	/* The top range's spike is so large that it must stay out of the means too. */
	if (!is_top || decoder->settled >= SPIKE_SAMPLES - 1) {
		decoder->fast_amps += FAST_WEIGHT * (amps - decoder->fast_amps);
		decoder->slow_amps += SLOW_WEIGHT * (amps - decoder->slow_amps);
	}
	if (decoder->settled == SPIKE_SAMPLES || !decoder->filters_spikes)
		return amps;
	return is_top ? decoder->slow_amps : decoder->fast_amps;
}

/* Never negative: noise below 0 is subtracted from later samples, so the mean stays right. */
static int64_t power_nw(struct ppk2_decoder *decoder, double amps)
{
	double nw_per_amp = decoder->volts * 1e9, nw = amps * nw_per_amp + decoder->carried_nw;
	int64_t whole = nw > 0 ? (int64_t)nw : 0;

	decoder->carried_nw = MAX(nw - (double)whole, -MAX_CARRIED_AMPS * nw_per_amp);
	return whole;
}

static void take_sample(struct ppk2_decoder *decoder, struct sample sample,
			const struct scans *scans, size_t index)
{
	double amps = calibrated_amps(decoder, sample);
	bool is_valid = fabs(amps) < MAX_AMPS;
	unsigned step = 1;

	if (!decoder->is_aligned) {
		/* At least one sample was dropped, whatever the counter says. */
		if (decoder->number)
			step = (sample.counter - decoder->counter - 2) % COUNTER_VALUES + 2;
		decoder->fast_amps = decoder->slow_amps = is_valid ? amps : 0;
		decoder->range = sample.range;
		decoder->settled = SPIKE_SAMPLES;
		decoder->is_aligned = true;
		decoder->skipped = 0;
	}
	decoder->counter = sample.counter;
	decoder->number += step;
	amps = is_valid ? without_spike(decoder, sample.range, amps) : NAN;
	scans->stamps[index] = decoder->number * PPK2_PERIOD_NS;
	scans->values[index] = is_valid ? power_nw(decoder, amps) : SCAN_BAD_VALUE;
	if (scans->volts_amps)
		scans->volts_amps[index] =
			(struct volts_amps){ (float)decoder->volts, (float)amps };
	if (scans->inputs)
		scans->inputs[index] = sample.inputs;
}

ssize_t ppk2_decode(struct ppk2_decoder *decoder, const struct scans *scans)
{
	size_t at = 0, count = 0;

	while ((decoder->size - at) / PPK2_SAMPLE_BYTES >=
	       (decoder->is_aligned ? 2 : SYNC_SAMPLES)) {
		const uint8_t *bytes = decoder->bytes + at;

		if (decoder->is_aligned ? is_followed(bytes) : starts_samples(bytes)) {
			at += decoder->is_aligned ? 0 : UNTRUSTED_SAMPLES * PPK2_SAMPLE_BYTES;
			take_sample(decoder, sample_at(decoder->bytes + at), scans, count++);
			at += PPK2_SAMPLE_BYTES;
		} else {
			decoder->is_aligned = false;
			decoder->skipped++;
			at++;
		}
	}
	decoder->size -= at;
	memmove(decoder->bytes, decoder->bytes + at, decoder->size);
	return !count && decoder->skipped > MAX_SKIPPED_BYTES ? -METER_GARBAGE : (ssize_t)count;
}
