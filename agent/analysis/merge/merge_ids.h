// SPDX-License-Identifier: Apache-2.0
/* The sequence ids and uuids of a merge, which must keep its inputs apart. */
#pragma once

#include "proto/packet.h"

/* traced's own. Only the first input keeps it. */
#define SERVICE_SEQUENCE 1

/* Zeroed, it is at the first input. */
struct merge_ids {
	uint32_t sequence_count;
	/* The uuids that the output has so far. */
	void *used_uuids;
	/* Of the input at hand. */
	bool past_first;
	void *sequences, *uuids;
};

void merge_ids_done(struct merge_ids *ids);
void merge_ids_next_input(struct merge_ids *ids);

uint32_t merge_ids_new_sequence(struct merge_ids *ids);
uint32_t merge_ids_sequence(struct merge_ids *ids, const struct packet *packet);
/* A stream or a clock keeps its uuid, unless it has none or an earlier input has the same. */
uint64_t merge_ids_uuid(struct merge_ids *ids, uint32_t machine, uint64_t old);
