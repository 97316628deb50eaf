// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge_ids.h"

#include "base/alloc.h"
#include "base/order.h"
#include "proto/write/writer.h"

/* Maps an id of the current input to its id in the output. */
struct renaming {
	uint32_t machine;
	uint64_t from, to;
};

static int by_old_id(const void *first, const void *second)
{
	const struct renaming *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->from, b->from);
}

static uint64_t renamed(void *const *tree, uint32_t machine, uint64_t from)
{
	const struct renaming *renaming =
		tree_find(tree, &(struct renaming){ machine, from }, by_old_id);

	return renaming ? renaming->to : 0;
}

static uint64_t rename_id(void **tree, uint32_t machine, uint64_t from, uint64_t to)
{
	tree_add_copy(tree, &(struct renaming){ machine, from, to }, sizeof(struct renaming),
		      by_old_id);
	return to;
}

uint32_t merge_ids_new_sequence(struct merge_ids *ids)
{
	return SERVICE_SEQUENCE + ++ids->sequence_count;
}

uint32_t merge_ids_sequence(struct merge_ids *ids, const struct packet *packet)
{
	if (!ids->past_first && packet->sequence == SERVICE_SEQUENCE)
		return SERVICE_SEQUENCE;
	return (uint32_t)(renamed(&ids->sequences, packet->machine, packet->sequence)
				  ?: rename_id(&ids->sequences, packet->machine, packet->sequence,
					       merge_ids_new_sequence(ids)));
}

uint64_t merge_ids_uuid(struct merge_ids *ids, uint32_t machine, uint64_t old)
{
	uint64_t uuid = renamed(&ids->uuids, machine, old);

	if (uuid)
		return uuid;
	/* Perfetto compares only the low half. The high half sorts streams in the inputs' order. */
	for (uuid = old; !(uint32_t)uuid || renamed(&ids->used_uuids, 0, (uint32_t)uuid);)
		uuid = (uint64_t)ids->sequence_count << 48 | (random_uuid() & UINT32_MAX);
	rename_id(&ids->used_uuids, 0, (uint32_t)uuid, uuid);
	return rename_id(&ids->uuids, machine, old, uuid);
}

void merge_ids_next_input(struct merge_ids *ids)
{
	tdestroy(ids->sequences, free);
	tdestroy(ids->uuids, free);
	ids->sequences = ids->uuids = NULL;
	ids->past_first = true;
}

void merge_ids_done(struct merge_ids *ids)
{
	merge_ids_next_input(ids);
	tdestroy(ids->used_uuids, free);
}
