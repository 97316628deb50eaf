// SPDX-License-Identifier: Apache-2.0
/*
 * Decodes samples in batches. Nearly every packet of samples is a "repeat": it differs from the one
 * before only in its timestamp and its samples. So its other fields are compared, not parsed.
 */
#pragma once

#include "proto/packet.h"

enum {
	SAMPLE_BATCH_SIZE = 512
};

struct packet_sample {
	/* These two are its packet's. */
	uint64_t timestamp, offset;
	struct energy_data energy;
};

struct sample_batch {
	/*
	 * The first packet. Its fields hold for all samples, except the timestamp and the offset.
	 */
	const struct packet *packet;
	size_t count;
	struct packet_sample samples[SAMPLE_BATCH_SIZE];
};

typedef void sample_batch_consumer(void *context, const struct sample_batch *batch);

/*
 * Passes on the samples of a PowerRails packet, and of the repeats that follow it in memory before
 * `end`. Returns the size of those repeats. `end_offset` is the offset in the file of the packet's
 * end, or 0 within a compressed packet. Batches are never empty.
 */
size_t sample_batch_decode(const struct packet *packet, const uint8_t *end, uint64_t end_offset,
			   sample_batch_consumer *consume, void *context);
