// SPDX-License-Identifier: Apache-2.0
/* Assigns the output's sequence ids and uuids, so that those of the inputs do not collide. */
#pragma once

#include "proto/packet.h"

/* The sequence id of the packets from Perfetto's traced. Only the first input keeps this id. */
#define SERVICE_SEQUENCE 1

/* A zeroed struct is ready for the first input. */
struct merge_ids {
	uint32_t sequence_count;
	/* The uuids that the output has so far. */
	void *used_uuids;
	/* These belong to the current input. */
	bool past_first;
	void *sequences, *uuids;
};

void merge_ids_done(struct merge_ids *ids);
void merge_ids_next_input(struct merge_ids *ids);

uint32_t merge_ids_new_sequence(struct merge_ids *ids);
uint32_t merge_ids_map_sequence(struct merge_ids *ids, const struct packet *packet);
/* Returns the output's uuid for a stream or clock: `old`, unless that is 0 or already taken. */
uint64_t merge_ids_map_uuid(struct merge_ids *ids, uint32_t machine, uint64_t old);
